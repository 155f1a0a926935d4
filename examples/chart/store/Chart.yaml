apiVersion: v2
name: store
description: Redis with a password of its own making
version: 1.0.0
appVersion: "7.2"
