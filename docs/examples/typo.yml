expect:
  - ports=4,rate=400,link=roce
fail-on:
  - symbol_errors=100
