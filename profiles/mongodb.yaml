# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: mongodb
spec:
  description: A MongoDB replica set
  parameters:
    port: { type: integer, default: 27017, description: The port of every member. }
    userVariable:
      type: string
      default: MONGO_INITDB_ROOT_USERNAME
      description: The container's variable that names a user with the clusterAdmin role. If it is unset, nobody logs in.
    passwordVariable: { type: string, default: MONGO_INITDB_ROOT_PASSWORD, description: The one with the password. }
    options:
      { type: string, default: "", description: "More of the connection string, as in tls=true&tlsCAFile=/ca.crt." }
    maxLagSeconds: { type: integer, default: 10, description: How far behind a secondary may be and count as healthy. }
  roles: [secondary, primary]
  hooks:
    # Every hook begins with these arguments. `open(true)` reaches this member, and `open(false)` the primary.
    role:
      timeoutSeconds: &slow 60
      exec:
        command:
          - sh
          - -c
          - &mongosh |
            export USER_VARIABLE="$1" PASSWORD_VARIABLE="$2" OPTIONS="$3"
            exec mongosh --nodb --norc --quiet --eval '
              function open(direct) {
                const { USER_VARIABLE, PASSWORD_VARIABLE, OPTIONS } = process.env;
                const [user, password] = [process.env[USER_VARIABLE], process.env[PASSWORD_VARIABLE]];
                const login = user ? `${encodeURIComponent(user)}:${encodeURIComponent(password)}@` : "";
                const options = [`directConnection=${direct}`, "serverSelectionTimeoutMS=5000", OPTIONS];
                return new Mongo(`mongodb://${login}localhost:$(with.port)/?${options.filter(Boolean).join("&")}`).getDB("admin");
              }
              const isSubject = ({ host }) => host.split(/[.:]/)[0] === "$(PAWL_INSTANCE)";
            ' --eval "$4"
          - sh
          - &user $(with.userVariable)
          - &password $(with.passwordVariable)
          - &options $(with.options)
          - 'open(true).hello().isWritablePrimary ? "primary" : "secondary"'
      output: ^(primary|secondary)$

    healthy:
      timeoutSeconds: *slow
      exec:
        command:
          - sh
          - -c
          - *mongosh
          - sh
          - *user
          - *password
          - *options
          - |
            const { members } = open(true).runCommand({ replSetGetStatus: 1 });
            const self = members.find((member) => member.self);
            const primary = members.find(({ stateStr }) => stateStr === "PRIMARY");
            if (!["PRIMARY", "SECONDARY", "ARBITER"].includes(self.stateStr)) throw `it is in ${self.stateStr}`;
            if (!primary) throw "it sees no primary";
            const lag = (primary.optimeDate - self.optimeDate) / 1000;
            if (lag > $(with.maxLagSeconds)) throw `it is ${lag} seconds behind the primary`;

    clusterHealthy:
      timeoutSeconds: *slow
      exec:
        command:
          - sh
          - -c
          - *mongosh
          - sh
          - *user
          - *password
          - *options
          - |
            for (const { name, stateStr } of open(false).runCommand({ replSetGetStatus: 1 }).members)
              if (!["PRIMARY", "SECONDARY", "ARBITER"].includes(stateStr)) throw `${name} is ${stateStr}`;

    # The primary waits for a secondary to catch up, and calls on it to stand. MongoDB chooses which.
    switchover:
      timeoutSeconds: *slow
      exec:
        command:
          - sh
          - -c
          - *mongosh
          - sh
          - *user
          - *password
          - *options
          - |
            const admin = open(true);
            if (admin.hello().isWritablePrimary) admin.runCommand({ replSetStepDown: 15, secondaryCatchUpPeriodSecs: 10 });

    # MongoDB gives a newcomer no vote until it has synced, so one that never comes up cannot cost the majority.
    join:
      timeoutSeconds: *slow
      exec:
        command:
          - sh
          - -c
          - *mongosh
          - sh
          - *user
          - *password
          - *options
          - |
            const admin = open(false);
            const { config } = admin.runCommand({ replSetGetConfig: 1 });
            if (!config.members.some(isSubject)) {
              const _id = Math.max(...config.members.map((member) => member._id)) + 1;
              config.members.push({ _id, host: "$(PAWL_HOST):$(with.port)" });
              config.version++;
              admin.runCommand({ replSetReconfig: config, maxTimeMS: 30000 });
            }

    decommission: &remove
      runOn: Peer
      timeoutSeconds: *slow
      exec:
        command:
          - sh
          - -c
          - *mongosh
          - sh
          - *user
          - *password
          - *options
          - |
            const admin = open(false);
            const { config } = admin.runCommand({ replSetGetConfig: 1 });
            if (config.members.some(isSubject)) {
              config.members = config.members.filter((member) => !isSubject(member));
              config.version++;
              admin.runCommand({ replSetReconfig: config, maxTimeMS: 30000 });
            }
    forceRemove: *remove
