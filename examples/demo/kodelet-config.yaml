extensions:
  required: [guardrails, redact-secrets]
