heat_template_version: 2016-10-15
