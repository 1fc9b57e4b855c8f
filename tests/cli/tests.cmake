foreach(name commands faults docs)
  add_dependencies(test_cli_${name} tlbench)
endforeach()
