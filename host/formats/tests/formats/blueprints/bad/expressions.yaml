mortise: 1
outputs:
  open: port ${{ db.port
  empty: ${{ }}
  operator: "\"quoted\" ${{ a = b }}"
  function: ${{ jion(a, ",") }}
  pasted: ${{ a == “b” }}
  nested: ${{ ${{ a }} }}
  block: |
    first line
    second ${{ a + }}
  list:
    - ${{ a ? b : c }}
  key:
    ${{ a }}: 1
  jinja: {{ a }}
  tag: !Ref a
