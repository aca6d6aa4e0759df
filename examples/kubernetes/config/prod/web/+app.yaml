settings:
  description: nginx in pods
  ephemeral: true
variables:
  app:
    greeting: Hello
