# The token of the profile's hooks. Choose your own, and encrypt this Secret with SOPS or keep it out of git. Once you
# have initialized vault-0 and unsealed every member, log in to one as root, and make it known:
#   vault policy write pawl /vault/config/pawl.hcl
#   vault write auth/token/create-orphan policies=pawl no_default_policy=true ttl=8760h id=@/vault/pawl/token
apiVersion: v1
kind: Secret
metadata:
  name: vault-pawl
stringData:
  token: change-me-to-a-long-random-text
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: vault
data:
  # With no `seal` here, you unseal each member after its restart, and pawl waits for that.
  vault.hcl: |
    disable_mlock = true
    max_lease_ttl = "8760h"
    listener "tcp" {
      address = "0.0.0.0:8200"
      tls_disable = true
    }
    storage "raft" {
      path = "/vault/data"
      retry_join { leader_api_addr = "http://vault-0:8200" }
      retry_join { leader_api_addr = "http://vault-1:8200" }
      retry_join { leader_api_addr = "http://vault-2:8200" }
    }
  pawl.hcl: |
    path "sys/step-down" { capabilities = ["update", "sudo"] }
    path "sys/storage/raft/autopilot/state" { capabilities = ["read"] }
    path "sys/storage/raft/configuration" { capabilities = ["read"] }
    path "sys/storage/raft/remove-peer" { capabilities = ["update"] }
