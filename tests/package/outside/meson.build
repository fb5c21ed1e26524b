project('outside', 'cpp', default_options: ['cpp_std=c++20'])

executable('analysis', 'analysis.cpp', dependencies: dependency('errbound', version: '>= 0.1'))
