# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: rabbitmq
spec:
  description: RabbitMQ 4 with quorum queues
  # Each queue has a leader of its own, so there are no roles. The tools find the node and its cookie as they do for you.
  commands:
    # `queues LIST TEST` prints the names of those in the list that pass. A queue's nodes are a map from RabbitMQ 4.3.
    shell:
      - sh
      - -ec
      - |
        node=$1
        queues() {
          rabbitmqctl eval "
            Holds = fun(Q) ->
              case maps:get(nodes, amqqueue:get_type_state(Q), [amqqueue:qnode(Q)]) of
                Nodes when is_map(Nodes) -> maps:is_key('$node', Nodes);
                Nodes -> lists:member('$node', Nodes)
              end
            end,
            [rabbit_misc:rs(amqqueue:get_name(Q)) || Q <- rabbit_amqqueue:$1, $2]."
        }
        $(script)
      - sh
      - $(PAWL_MEMBER_ID)
  hooks:
    # A peer knows the name of a node that cannot answer.
    memberId:
      runOn: Peer
      exec: { command: [rabbitmqctl, eval, "rabbit_nodes:list_members()."] }
      output: '([\w-]+@$(PAWL_INSTANCE)(?:\.[\w.-]+)?)(?![\w.-])'

    # No diagnostic command fails on a replica that is behind. Each has five seconds to reach where its leader was.
    healthy:
      exec:
        command:
          - rabbitmqctl
          - eval
          - |
            Ask = fun(Server) -> try ra:key_metrics(Server, 2000) catch _:_ -> #{} end end,
            Goals = [{Q, Ask(amqqueue:get_pid(Q))} || Q <- rabbit_amqqueue:list_local_quorum_queues()],
            Lags = fun({Q, Goal}) ->
              case {Goal, Ask({element(1, amqqueue:get_pid(Q)), node()})} of
                {#{state := leader, commit_index := Index}, #{state := State, last_applied := Applied}}
                  when State == leader; State == follower -> Applied < Index;
                _ -> true
              end
            end,
            Wait = fun Again(Left, Tries) ->
              case lists:filter(Lags, Left) of
                [] -> ok;
                Late when Tries == 0 -> {not_replicating, [rabbit_misc:rs(amqqueue:get_name(Q)) || {Q, _} <- Late]};
                Late -> timer:sleep(250), Again(Late, Tries - 1)
              end
            end,
            case rabbit:is_serving() of true -> Wait(Goals, 20); false -> not_serving end.
      output: ^ok$

    clusterHealthy:
      exec: { command: [rabbitmq-queues, check_if_node_is_quorum_critical] }

    # This closes its connections, and moves the leaders of its queues away.
    beforeRestart:
      exec: { command: [rabbitmq-upgrade, drain] }
      timeoutSeconds: 120
    # A restart ends the maintenance by itself, but one that is called off does not.
    afterRestart:
      exec:
        command:
          - rabbitmqctl
          - eval
          - case rabbit_maintenance:is_being_drained_local_read(node()) of true -> rabbit_maintenance:revive(); false -> ok end.
      output: ^ok$

    # Peer discovery makes it a member, but gives it no queue. `grow` exits 0 even if it fails for some.
    afterJoin:
      runOn: Peer
      timeoutSeconds: 600
      exec:
        command:
          - $(run.shell)
          - |
            rabbitmq-queues grow "$node" all --errors-only
            lacking=$(queues 'list_by_type(quorum)' 'not Holds(Q)')
            [ "$lacking" = "[]" ] || { echo "it has no replica of $lacking"; exit 1; }

    # Forgetting a node deletes what only it holds, so it stays while it has a durable queue or a stream.
    decommission:
      runOn: Peer
      timeoutSeconds: 600
      exec:
        command:
          - $(run.shell)
          - |
            [ -n "$node" ] || exit 0
            member=$(rabbitmqctl eval "lists:member('$node', rabbit_nodes:list_members()).")
            [ "$member" = true ] || exit 0
            rabbitmq-queues shrink "$node" --errors-only
            held=$(queues 'list_durable()' 'amqqueue:get_exclusive_owner(Q) == none, Holds(Q)')
            [ "$held" = "[]" ] || { echo "move or delete what it still holds: $held"; exit 1; }
            rabbitmqctl --node "$node" stop_app || true
            rabbitmqctl forget_cluster_node "$node"

    forceRemove:
      timeoutSeconds: 600
      exec: { command: [rabbitmqctl, forget_cluster_node, $(PAWL_MEMBER_ID)] }
      until:
        exec: { command: [rabbitmqctl, eval, "lists:member('$(PAWL_MEMBER_ID)', rabbit_nodes:list_members())."] }
        output: ^false$
