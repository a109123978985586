```yaml
mortise: 1
```
