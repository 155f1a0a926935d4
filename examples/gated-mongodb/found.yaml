# Choose your own values, and encrypt this Secret with SOPS or keep it out of git.
apiVersion: v1
kind: Secret
metadata:
  name: mongodb
stringData:
  key: ChangeMeToALongRandomTextInBase64
  password: change-me
---
# Makes a replica set of the first three members, and its first user. It leaves those that exist alone.
apiVersion: batch/v1
kind: Job
metadata:
  name: mongodb-found
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: found
          image: mongo:8.3.7
          env:
            - { name: NAMESPACE, valueFrom: { fieldRef: { fieldPath: metadata.namespace } } }
            - { name: KEY, valueFrom: { secretKeyRef: { name: mongodb, key: key } } }
            - { name: PASSWORD, valueFrom: { secretKeyRef: { name: mongodb, key: password } } }
          command:
            - mongosh
            - --nodb
            - --eval
            - |
              const { NAMESPACE, KEY, PASSWORD } = process.env;
              const hosts = [0, 1, 2].map((n) => `mongodb-${n}.mongodb.${NAMESPACE}.svc:27017`);
              // Until there is a user, only the members' own key opens the door from another Pod.
              const open = (where, options) =>
                new Mongo(`mongodb://__system:${encodeURIComponent(KEY)}@${where}/?authSource=local&serverSelectionTimeoutMS=300000&${options}`).getDB("admin");
              const members = hosts.map((host) => open(host, "directConnection=true"));
              if (!members.some((member) => member.hello().setName))
                members[0].runCommand({ replSetInitiate: { _id: "main", members: hosts.map((host, _id) => ({ _id, host })) } });
              const primary = open(hosts.join(), "replicaSet=main");
              if (!primary.getUser("root")) primary.createUser({ user: "root", pwd: PASSWORD, roles: ["root"] });
