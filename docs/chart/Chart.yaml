apiVersion: v2
name: limiterd
description: A rate limiter that identifies callers, enforces plans and measures the usage that customers are billed on.
type: application
version: 0.1.0
