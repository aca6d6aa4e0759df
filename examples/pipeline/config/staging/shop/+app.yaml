variables:
  app:
    workers: 2
