# yaml-language-server: $schema=../schemas/profile.schema.json
apiVersion: pawl.dev/v1
kind: Profile
metadata:
  name: mongodb
spec:
  description: A MongoDB replica set
  parameters:
    port:
      { type: integer, default: 27017, description: The port of every member., find: [printenv, MONGODB_PORT_NUMBER] }
    userVariable:
      type: string
      default: MONGO_INITDB_ROOT_USERNAME
      description: The container's variable that names a user with the clusterAdmin role. If it is unset, nobody logs in.
      find:
        - sh
        - -c
        - |
          for v in MONGODB_ROOT_USER MONGODB_INITIAL_PRIMARY_ROOT_USER; do
            [ -z "$(printenv $v)" ] || exec echo $v
          done
    passwordVariable:
      type: string
      default: MONGO_INITDB_ROOT_PASSWORD
      description: The container's variable with the password. If NAME_FILE is set, that file is read instead.
      find:
        - sh
        - -c
        - |
          for v in MONGODB_ROOT_PASSWORD MONGODB_INITIAL_PRIMARY_ROOT_PASSWORD; do
            [ -z "$(printenv $v ${v}_FILE)" ] || exec echo $v
          done
    passwordFile: { type: string, default: "", description: A file that is read in place of the variable. }
    options:
      type: string
      default: ""
      description: More of the connection string, as in tls=true&tlsCAFile=/ca.crt.
      find:
        - sh
        - -c
        - echo $MONGODB_CLIENT_EXTRA_FLAGS | sed -n 's/^--tls /tls=true /; s/ --/\&/g; /^tls=/p'
    maxLagSeconds: { type: integer, default: 10, description: How far behind a secondary may be and count as healthy. }
  commands:
    # `local` is this member, where nobody has logged in yet, since an arbiter has no users.
    mongosh:
      - env
      - USER_VARIABLE=$(with.userVariable)
      - PASSWORD_VARIABLE=$(with.passwordVariable)
      - PASSWORD_PATH=$(with.passwordFile)
      - OPTIONS=$(with.options)
      - mongosh
      - --nodb
      - --norc
      - --quiet
      - --eval
      - |
        const { env } = process;
        const secret = (name, file) => (file ? fs.readFileSync(file, "utf8").replace(/\n+$/, "") : env[name]);
        const user = secret(env.USER_VARIABLE, env[`${env.USER_VARIABLE}_FILE`]);
        const password = secret(env.PASSWORD_VARIABLE, env.PASSWORD_PATH || env[`${env.PASSWORD_VARIABLE}_FILE`]);
        const open = (host) =>
          new Mongo(`mongodb://${host}/?directConnection=true&serverSelectionTimeoutMS=5000${env.OPTIONS && "&"}${env.OPTIONS}`).getDB("admin");
        const enter = (admin) => (user && admin.auth(user, password), admin);
        const local = open("localhost:$(with.port)");
        const hello = local.runCommand({ hello: 1 });
        function primary() {
          if (!hello.primary) throw "it sees no primary";
          return enter(hello.isWritablePrimary ? local : open(hello.primary));
        }
        $(script)
  roles: [secondary, primary]
  hooks:
    # mongosh is slow to start, so one run answers the three questions.
    role:
      timeoutSeconds: 60
      exec: &status
        command:
          - $(run.mongosh)
          - |
            const working = ["PRIMARY", "SECONDARY", "ARBITER"];
            let members, healthy, cluster;
            try {
              members = primary().runCommand({ replSetGetStatus: 1 }).members;
              const out = members.find(({ stateStr }) => !working.includes(stateStr));
              cluster = out ? `${out.name} is ${out.stateStr}` : "ok";
              const own = hello.secondary && enter(local).runCommand({ replSetGetStatus: 1 }).members.find(({ self }) => self);
              const lag = own ? (members.find(({ self }) => self).optimeDate - own.optimeDate) / 1000 : 0;
              if (!hello.isWritablePrimary && !hello.secondary && !hello.arbiterOnly) healthy = "it is recovering or still syncing";
              else healthy = lag > $(with.maxLagSeconds) ? `it is ${lag} seconds behind the primary` : "ok";
            } catch (error) {
              healthy = cluster = error.message ?? error;
            }
            `role: ${hello.isWritablePrimary ? "primary" : "secondary"}\nmember: ${healthy}\nset: ${cluster}`;
      output: "^role: (primary|secondary)$"
    healthy: { timeoutSeconds: 60, exec: *status, output: "^member: ok$" }
    clusterHealthy: { timeoutSeconds: 60, exec: *status, output: "^set: ok$" }

    # The primary waits for a secondary to catch up, and calls on it to stand. The hook lasts until that one has won, so
    # that pawl's next questions do not take the processor from the election.
    switchover:
      choosesSuccessor: true
      timeoutSeconds: 60
      exec:
        command:
          - $(run.mongosh)
          - |
            if (hello.isWritablePrimary) {
              enter(local).runCommand({ replSetStepDown: 15, secondaryCatchUpPeriodSecs: 10 });
              for (let tries = 0; tries < 60; tries++) {
                sleep(250);
                if (local.runCommand({ hello: 1 }).primary) break;
              }
            }

    # MongoDB gives a newcomer no vote until it has synced, so one that never comes up cannot cost the majority.
    join:
      timeoutSeconds: 60
      exec:
        command:
          - $(run.mongosh)
          - |
            const admin = primary();
            const { config } = admin.runCommand({ replSetGetConfig: 1 });
            if (!config.members.some(({ host }) => host.split(/[.:]/)[0] === "$(PAWL_INSTANCE)")) {
              const _id = Math.max(...config.members.map((member) => member._id)) + 1;
              config.members.push({ _id, host: "$(PAWL_HOST):$(with.port)" });
              config.version++;
              admin.runCommand({ replSetReconfig: config, maxTimeMS: 30000 });
            }

    decommission: &remove
      runOn: Peer
      timeoutSeconds: 60
      exec:
        command:
          - $(run.mongosh)
          - |
            const admin = primary();
            const { config } = admin.runCommand({ replSetGetConfig: 1 });
            const members = config.members.filter(({ host }) => host.split(/[.:]/)[0] !== "$(PAWL_INSTANCE)");
            if (members.length < config.members.length)
              admin.runCommand({ replSetReconfig: { ...config, members, version: config.version + 1 }, maxTimeMS: 30000 });
    forceRemove: *remove
