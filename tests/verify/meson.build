# verify/ is compiled under the user's flags.
foreach name, flags : {'one-pass': [], 'one-pass-fast-math': ['-Ofast']}
  test_programs += executable(name + '-test', 'one_pass_test.cpp',
    include_directories: public_headers,
    dependencies: test_dep,
    cpp_args: flags,
    link_args: flags,
    build_by_default: false)
  test(name, test_programs[-1], protocol: 'tap')
endforeach
