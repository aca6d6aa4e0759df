settings:
  description: The web shop
  strategy:
    stages:
      - {count: 1, bake: 1s} # minutes, in real use
      - {percent: 100}
files:
  shop.yaml:
    unique: [instance]
variables:
  app:
    workers: 8
  server:2:
    workers: 16
