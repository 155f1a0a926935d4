name: pawl
description: Plans pull requests and reconciles stateful Kubernetes workloads from git, one instance at a time.
branding:
  icon: anchor
  color: blue

inputs:
  mode:
    description: "`plan`, `reconcile`, `wait`, or `auto`, with which the event decides between the first two."
    default: auto
  workload:
    description: The Workload that the mode `wait` waits for, as `name` or `namespace/name`.
  token:
    description: Reads the repository, pushes the status branch, comments and sets the commit status.
    default: ${{ github.token }}
  repo:
    description: The repository's URL. By default the one that the workflow runs in.
  branch:
    description: The branch that the cluster follows. By default the repository's default branch.
  path:
    description: The folder of manifests.
    default: .
  status-branch:
    description: By default `pawl-status`, or `pawl-status-NAME` under another name.
  name:
    description: The owner of what is applied. Each name has its own comment and commit status.
    default: default
  namespace:
    description: For manifests that name none.
    default: default
  state-namespace:
    description: Where the Lease and the inventory are.
    default: pawl-system
  kubeconfig:
    description: A kubeconfig's text, as from a secret, or its path. By default `KUBECONFIG` or `~/.kube/config`.
  context:
    description: The kubeconfig's context.
  cache-dir:
    description: Where fetched commits are kept.
  simulate:
    description: Use a model in place of a cluster, with a status branch of its own.
    default: "false"
  offline:
    description: Plan against the status branch's snapshot, with no cluster credentials.
    default: "true"
  ref:
    description: Plan or apply exactly this branch, tag or commit.
  allow-rollback:
    description: Accept a `ref` that is older than the last commit applied.
    default: "false"
  no-advance:
    description: Uphold the last accepted commit, and take no newer one.
    default: "false"
  allow-prune:
    description: Consent to a prune that the guards would hold.
    default: "false"
  allow-unknown-fields:
    description: With no cluster to ask, only warn of unknown Kubernetes fields.
    default: "false"
  rebind:
    description: Take over the status branch of another cluster, or the name of another repository.
    default: "false"
  drift:
    description: "`correct`, or `report` to record drift and leave it."
    default: correct
  timeout:
    description: How long to wait for a rollout. By default `15m`, or more for a longer progress deadline; `1h` in the mode `wait`.
  no-wait:
    description: Do what can be done now, and do not wait for the cluster.
    default: "false"
  notify-url:
    description: Where to post each change of state, one URL a line. Take it from a secret.
  comment:
    description: Keep the plan in a comment on the pull request.
    default: "true"
  comment-author:
    description: The login that `token` comments as, if it is a GitHub App's. Such a token cannot look that up.
    default: github-actions[bot]
  commit-status:
    description: Set a status on the commit that was reconciled.
    default: "true"

outputs:
  changes:
    description: "`true` if the plan has steps, or the reconcile took any."
    value: ${{ steps.pawl.outputs.changes }}
  destructive:
    description: "`true` if any of those steps deletes an object or data."
    value: ${{ steps.pawl.outputs.destructive }}
  phase:
    description: "`Converged`, `Progressing`, `Stalled` or `Invalid`. For a plan, how things would stand at its end. A wait may also give `Held`."
    value: ${{ steps.pawl.outputs.phase }}
  commit:
    description: The commit that was planned or reconciled.
    value: ${{ steps.pawl.outputs.commit }}
  plan:
    description: The plan's JSON. Empty after a reconcile, and when it is too large for an output.
    value: ${{ steps.pawl.outputs.plan }}
  plan-file:
    description: A file that holds the plan's JSON, whatever its size.
    value: ${{ steps.pawl.outputs.plan-file }}

runs:
  using: composite
  steps:
    # A step of its own, so that npm never sees the token or the kubeconfig.
    - name: Build pawl
      shell: bash
      run: |
        if ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
          echo "::error::pawl needs Node 20 or later. Add actions/setup-node before this step."
          exit 1
        fi
        cd "$GITHUB_ACTION_PATH"
        if [ ! -f dist/pawl.js ]; then
          npm ci --include=dev --ignore-scripts --no-audit --no-fund --prefer-offline --loglevel=error
          node .ci/build.mjs
          rm -rf node_modules
        fi
    - name: Run pawl
      id: pawl
      shell: bash
      # With exec, the signal of a cancelled job reaches pawl, which then gives up its Lease.
      run: exec node "$GITHUB_ACTION_PATH/dist/pawl.js" action
      env:
        PAWL_INPUT_MODE: ${{ inputs.mode }}
        PAWL_INPUT_WORKLOAD: ${{ inputs.workload }}
        PAWL_INPUT_TOKEN: ${{ inputs.token }}
        PAWL_INPUT_REPO: ${{ inputs.repo }}
        PAWL_INPUT_BRANCH: ${{ inputs.branch }}
        PAWL_INPUT_PATH: ${{ inputs.path }}
        PAWL_INPUT_STATUS_BRANCH: ${{ inputs.status-branch }}
        PAWL_INPUT_NAME: ${{ inputs.name }}
        PAWL_INPUT_NAMESPACE: ${{ inputs.namespace }}
        PAWL_INPUT_STATE_NAMESPACE: ${{ inputs.state-namespace }}
        PAWL_INPUT_KUBECONFIG: ${{ inputs.kubeconfig }}
        PAWL_INPUT_CONTEXT: ${{ inputs.context }}
        PAWL_INPUT_CACHE_DIR: ${{ inputs.cache-dir }}
        PAWL_INPUT_SIMULATE: ${{ inputs.simulate }}
        PAWL_INPUT_OFFLINE: ${{ inputs.offline }}
        PAWL_INPUT_REF: ${{ inputs.ref }}
        PAWL_INPUT_ALLOW_ROLLBACK: ${{ inputs.allow-rollback }}
        PAWL_INPUT_NO_ADVANCE: ${{ inputs.no-advance }}
        PAWL_INPUT_ALLOW_PRUNE: ${{ inputs.allow-prune }}
        PAWL_INPUT_ALLOW_UNKNOWN_FIELDS: ${{ inputs.allow-unknown-fields }}
        PAWL_INPUT_REBIND: ${{ inputs.rebind }}
        PAWL_INPUT_DRIFT: ${{ inputs.drift }}
        PAWL_INPUT_TIMEOUT: ${{ inputs.timeout }}
        PAWL_INPUT_NO_WAIT: ${{ inputs.no-wait }}
        PAWL_INPUT_NOTIFY_URL: ${{ inputs.notify-url }}
        PAWL_INPUT_COMMENT: ${{ inputs.comment }}
        PAWL_INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
        PAWL_INPUT_COMMIT_STATUS: ${{ inputs.commit-status }}
