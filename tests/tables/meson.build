# The header that `errbound table` writes must compile in four languages.

table_compilers = []
foreach compiler : [find_program('cc', required: false), find_program('c++', required: false),
                    find_program('clang', required: false), nvcc]
  table_compilers += compiler.found() ? compiler.full_path() : ''
endforeach

test('tables', find_program('python3'),
  args: ['-B', files('table_test.py'), program, table_compilers],
  protocol: 'tap', timeout: 300)
