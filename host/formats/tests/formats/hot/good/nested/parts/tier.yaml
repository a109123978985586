heat_template_version: 2016-10-14
parameters:
  name: {type: string}
  size: {type: number, default: 1}
outputs:
  note: {value: {get_file: note.txt}}
  facade: {value: {resource_facade: metadata}}
  OS::stack_id: {value: an-id}
