variables:
  app:
    log_level: info
