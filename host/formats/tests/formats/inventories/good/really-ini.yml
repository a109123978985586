[web]
web1 a=1
