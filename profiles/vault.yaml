# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: vault
spec:
  description: Vault with integrated storage. With a token, the active member steps down first.
  # The program finds its server and its CA by the container's VAULT_ADDR and VAULT_CACERT.
  parameters:
    flags: { type: list, default: [], description: "More flags for vault, such as -ca-cert or -tls-server-name." }
    tokenVariable:
      type: string
      default: ""
      description: The container's variable with a token. If NAME_FILE is set, that file is read instead.
      find: [sh, -c, '[ -z "$VAULT_TOKEN$VAULT_TOKEN_FILE" ] || echo VAULT_TOKEN']
    tokenFile: { type: string, default: "", description: A file that is read in place of the variable. }
    maxLagEntries:
      { type: integer, default: 0, description: How many entries a healthy standby may still lack after two seconds. }
  onlyWith:
    clusterHealthy: &token [tokenVariable, tokenFile]
    switchover: *token
    afterJoin: *token
    decommission: *token
    forceRemove: *token
  commands:
    # `ask "COMMAND" ARGUMENTS` runs vault. `row` picks a value from its table, and `peer` prints the instance's line of
    # the peers: id, address, state, whether it votes.
    shell:
      - sh
      - -ec
      - |
        file=${2:-$(printenv "${1}_FILE" || :)}
        if [ -n "$file" ]; then token=$(cat "$file"); else token=$(printenv "$1" || :); fi
        [ -z "$token" ] || export VAULT_TOKEN="$token"
        export VAULT_FORMAT=table VAULT_CLIENT_TIMEOUT=5 VAULT_MAX_RETRIES=0
        shift 2
        flags=$(printf '%s\n' "$@") newline='
        '
        fail() { echo "$*"; exit 1; }
        ask() (words=$(printf '%s\n' $1); shift; IFS=$newline; set -f; exec vault $words $flags "$@")
        row() { echo "$2" | sed -n "s/^$1   *//p"; }
        peer() { peers=$(ask "operator raft list-peers") && echo "$peers" | awk '$1 == "$(PAWL_INSTANCE)" || $2 ~ /^$(PAWL_INSTANCE)[.:]/'; }
        $(script)
      - sh
      - $(with.tokenVariable)
      - $(with.tokenFile)
      - $(with.flags)
  roles: [standby, active]
  hooks:
    role:
      exec: { command: [$(run.shell), ask status] }
      output: ^HA Mode +(active|standby)$

    # A standby that is cut off still names the active member, and knows of no entry that it lacks. So it is given a
    # request to forward, and the active member is asked how far it is. Neither needs a token, so none is sent.
    # After a restart, the active member may take ten seconds to send it entries again, and autopilot does not notice. It is
    # hardly behind then, but adds nothing to the quorum. So it has to reach the entry at which the active member was.
    healthy:
      whileUnready: true
      exec:
        command:
          - $(run.shell)
          - |
            own=$(ask status) || [ $? = 2 ]
            [ "$(row Initialized "$own")" = true ] || fail "Vault is not initialized, or has not joined the others"
            [ "$(row Sealed "$own")" = false ] || fail "Vault is sealed: unseal it, and pawl goes on"
            [ "$(row 'Storage Type' "$own")" = raft ] || fail "Vault does not use integrated storage"
            [ "$(row 'HA Mode' "$own")" != active ] || exit 0
            export VAULT_TOKEN=none
            said=$(ask read sys/internal/specs/none 2>&1) || case $said in *'Code: 40'[34]*) ;; *) fail "it does not reach the active member" ;; esac
            active=$(ask status -tls-skip-verify -address="$(row 'Active Node Address' "$own")" 2>/dev/null) || active=$own
            lag() { echo $(($(row 'Raft Applied Index' "$active") - $(row 'Raft Applied Index' "$own"))); }
            for pause in 0 1 1; do
              [ "$(lag)" -gt $(with.maxLagEntries) ] || break
              sleep $pause
              own=$(ask status)
            done
            [ "$(lag)" -le $(with.maxLagEntries) ] || fail "it is $(lag) entries behind"

    # Autopilot calls a cluster healthy whose members have yet to get their votes. It could not lose one of those that vote.
    clusterHealthy:
      exec:
        command:
          - $(run.shell)
          - |
            state=$(ask "operator raft autopilot state")
            echo "$state" | awk '
              /^Healthy: +true$/ { whole = 1 }
              /^   [^ ]/ { id = $1; status = type = "" }
              /^      Healthy: +false$/ { print id " is not healthy" }
              /^      Status:/ { status = $2 }
              /^      Node Type:/ { type = $3 }
              status == "non-voter" && type == "voter" { print id " has no vote yet"; whole = 0; status = "" }
              END { exit !whole }'

    # A standby would forward the request, and depose the member that has just taken over.
    switchover:
      choosesSuccessor: true
      exec:
        command:
          - $(run.shell)
          - |
            own=$(ask status)
            [ "$(row 'HA Mode' "$own")" != active ] || ask "operator step-down"

    # `retry_join` makes a newcomer a peer, and autopilot gives it a vote once it has been stable for a while.
    afterJoin:
      runOn: Peer
      exec:
        command:
          - $(run.shell)
          - |
            line=$(peer)
            case $line in *true) ;; "") fail "it has not joined, or is still sealed" ;; *) fail "it has no vote yet" ;; esac

    decommission: &remove
      runOn: Peer
      exec:
        command:
          - $(run.shell)
          - |
            line=$(peer)
            [ -z "$line" ] || ask "operator raft remove-peer" "${line%% *}"
    forceRemove: *remove
