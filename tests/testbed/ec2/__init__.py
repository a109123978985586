"""The EC2 API: moto, behind a proxy that is as strict as the real service."""
