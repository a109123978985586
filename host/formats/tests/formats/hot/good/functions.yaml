heat_template_version: wallaby
parameters:
  tier: {type: string, default: prod}
  ports: {type: comma_delimited_list, default: ["80", "443"]}
  data: {type: json, default: {keys: [a, b], size: 2}}
  debug: {type: boolean, default: false}
conditions:
  prod: {equals: [{get_param: tier}, prod]}
  quiet: {not: {get_param: debug}}
  both: {and: [prod, quiet, {contains: ["80", {get_param: ports}]}]}
  neither: {not: {or: [prod, quiet]}}
outputs:
  path: {value: {get_param: [data, keys, 1]}}
  path_to_nothing: {value: {get_param: [data, other]}}
  stack: {value: {get_param: "OS::stack_name"}}
  chosen: {value: {if: [both, "yes", "no"]}}
  conditional: {value: 1, condition: neither}
  left_out: {value: [a, {if: [neither, b]}, {key: {if: [neither, c]}}]}
  joined: {value: {list_join: [", ", [a, {b: 1}], {get_param: ports}, null]}}
  longest_first:
    value:
      str_replace:
        template: $a $ab $flag $map
        params: {$a: $ab, $ab: 2, $flag: {get_param: debug}, $map: {get_param: data}}
  strict: {value: {str_replace_vstrict: {template: a-b, params: {b: c}}}}
  split: {value: {str_split: [",", "a,b,c"]}}
  last: {value: {str_split: [",", "a,b,c", -1]}}
  digest: {value: {digest: [md5, abc]}}
  merged: {value: {map_merge: [{a: 1, b: 1}, null, {b: 2}]}}
  replaced: {value: {map_replace: [{a: x, b: [y]}, {keys: {b: c}, values: {x: z}}]}}
  concatenated: {value: {list_concat: [[a], null, [a, b]]}}
  unique: {value: {list_concat_unique: [[a], [a, b]]}}
  filtered: {value: {filter: [[b], [a, b, c]]}}
  every:
    value:
      repeat:
        for_each: {"%port%": {get_param: ports}, "%kind%": [tcp, udp]}
        template: "%kind%/%port%"
  paired:
    value:
      repeat:
        for_each: {"%port%": {get_param: ports}, "%kind%": [tcp, udp]}
        template: {"%kind%": "%port%"}
        permutations: false
  url:
    value:
      make_url:
        scheme: https
        username: a@b
        password: "p:w"
        host: "2001:db8::1"
        port: 8443
        path: a b/c
        query: {q: x y/z, "n": 1}
        fragment: end
