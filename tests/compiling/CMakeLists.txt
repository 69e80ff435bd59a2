# What the compiler makes of users' code: the manual's snippets must pass, and mistakes must be refused in words.
foreach(name snippets refusals)
  add_test(NAME compiling.${name}
    COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py
      ${CMAKE_CXX_COMPILER} -std=c++20 -I${PROJECT_SOURCE_DIR}/include -fsyntax-only -x c++ -)
endforeach()
