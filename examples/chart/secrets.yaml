backupToken: ENC[AES256_GCM,data:M8y6chJLvnJrpg==,iv:UwqvXsh1oiYvjqtxhRx3xbIDpbjO9CmLiknVW66nEoo=,tag:jK3eU/20li8sDC8SOMgjog==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBPcS9pVXdOQnBqY0N5TkJO
        QmJhRWl6WGNGUHZ5N2d2TXpLTkUvYWdoZnlJCkZmSTFsS1h3eGV1NlhlZUFLT0Jl
        U1BpNVhTbkhOeWYvU2dkTnJwZ09Eck0KLS0tIG95QWZjaE1GL3RLU3d1dE5KMmM3
        S0tNbHM5enRZKzFOU2ZMdXBxaWhic2cKkhpq/co/Clb+7ppuPzVXy4qII2Q8SxnC
        oIqwNPvbBUMNS0RgAdl29kjsRiTjHSoU5BIB0kC+i8MKgO1obowYBw==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1c582t3jmgsegl737vhkecd7yrtxvwzqsf93vtxmw0xtgvgkee5qsluu629
  lastmodified: "2026-12-25T15:28:33Z"
  mac: ENC[AES256_GCM,data:uBbtRQ93u1hP2FkhVxyB3+MASus6NLoua75uzggCxJhk3UieKWgEfAnQAbo/W4VE3EJ9nzUI5nXcgeGuP5SqKogWKxd5TVr2kmIxZL8XI5nVbiUqPovf4NKPsXyYo+J7biBp/7a/RU4hDUcUY5A6hF2OBhQ0sQ0xZSA++vXkkYY=,iv:AeItydZwwZkCL7uVTX2yXN2WyLlbXcn8bepOxS0KjtE=,tag:aV8NgIjFyFgKJv+BkpF95w==,type:str]
  unencrypted_suffix: _unencrypted
  version: 3.13.1
