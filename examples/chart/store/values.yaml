replicas: 1
maxMemory: 100mb
# Left empty, one is drawn at random.
password: ""
backupToken: ""
