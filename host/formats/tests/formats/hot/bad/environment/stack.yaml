heat_template_version: 2016-10-14
resources:
  round: {type: "A::One"}
  absent: {type: "A::Absent"}
  itself: {type: stack.yaml}
  remote: {type: "https://templates.example/web.yaml"}
