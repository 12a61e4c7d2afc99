library:
  target: test
  outputs:
    test:
      type: duckdb
      path: library.duckdb
      config_options:
        autoinstall_known_extensions: false
        autoload_known_extensions: false
