# What the manual's examples take for granted.
configcenter apply seed
configcenter servers declare prod/kafka 7 --ip 192.0.2.7 --label zone=b
configcenter servers declare prod/shop 17 --ip 192.0.2.17
configcenter servers declare prod/zk 1 --ip 192.0.2.1
