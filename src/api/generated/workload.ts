// Written by `npm run generate` from schemas/source. Do not edit.

export type MetaV1Time = string;
export type ResourceQuantity = string | number;
export type IntstrIntOrString = number | string;
/**
 * A Workload's `profile`. A string is short for `{name: …}`.
 */
export type ProfileUse =
  | string
  | {
      /**
       * One that `pawl profile` lists, or a Profile of this repository.
       */
      name: string;
      /**
       * Where its commands run. Left out, the first container.
       */
      container?: string;
      /**
       * Values for its parameters.
       */
      with?: {
        [k: string]: string | number | string[];
      };
      /**
       * Hooks of the profile to leave out.
       */
      without?: string[];
    };

/**
 * A stateful system whose instances pawl changes one safe step at a time.
 */
export interface Workload {
  /**
   * The version of this format.
   */
  apiVersion: "pawl.dev/v1";
  /**
   * The kind of manifest.
   */
  kind: "Workload";
  /**
   * Its name.
   */
  metadata: {
    /**
     * Instances are named after it. An instance's name has at most 52 characters.
     */
    name: string;
    /**
     * Left out, it is the value of `--namespace`.
     */
    namespace?: string;
    /**
     * For your own tools. Pods get the labels of their template.
     */
    labels?: {
      [k: string]: string;
    };
    /**
     * Such as `pawl.dev/prune`.
     */
    annotations?: {
      [k: string]: string;
    };
  };
  spec: WorkloadSpec;
}
/**
 * The `spec` of a Workload.
 */
export interface WorkloadSpec {
  /**
   * Gates this StatefulSet where it stands, in place of `template`, `replicas`, `pools`, `placement` and `volumeClaimTemplates`.
   */
  statefulSet?: string;
  /**
   * Instances in the unnamed pool. The default is 1, or 0 when there are `pools`.
   */
  replicas?: number;
  /**
   * Whether instances are created and removed in order or together. Restarts go one at a time under both.
   */
  instanceManagementPolicy?: "OrderedReady" | "Parallel";
  /**
   * How long a Pod must have been Ready to count as available.
   */
  minReadySeconds?: number;
  /**
   * Takes every Pod down, keeping identities and volumes.
   */
  stopped?: boolean;
  template?: CoreV1PodTemplateSpec;
  /**
   * Each instance gets a claim `<template>-<instance>` from each.
   */
  volumeClaimTemplates?: CoreV1PersistentVolumeClaim[];
  volumeRetention?: VolumeRetention;
  /**
   * Keeps a PodDisruptionBudget that lets one member be down.
   */
  disruptionBudget?: boolean;
  /**
   * With `HandOver`, the daemon moves the last role off a node before a drain can evict its holder.
   */
  drains?: "Budget" | "HandOver";
  /**
   * `Flat` gives `db-3`, `PerPool` gives `db-hot-0`. Fixed once created.
   */
  naming?: "Flat" | "PerPool";
  /**
   * Instances that are decommissioned but keep their names and volumes. They do not count towards `replicas`.
   */
  offlineInstances?: string[];
  /**
   * Groups of instances with settings of their own.
   */
  pools?: Pool[];
  placement?: Placement;
  profile?: ProfileUse;
  /**
   * The values of the `role` hook, in the order in which their holders are updated.
   */
  roles?: string[];
  /**
   * `Pool` makes each pool a shard, with its own holder of the last role, who hands over only inside it.
   */
  roleScope?: "Workload" | "Pool";
  /**
   * How often the daemon asks for roles at rest.
   */
  roleIntervalSeconds?: number;
  /**
   * How often the daemon asks `healthy` and `clusterHealthy` at rest. Left out, it is 30, or more for slow hooks.
   */
  healthIntervalSeconds?: number;
  /**
   * One entry of `PAWL_PEERS`. Entries are joined by commas.
   */
  peerFormat?: string;
  /**
   * Workloads, as `name` or `namespace/name`, whose PauseAndDrain upgrades pause this one.
   */
  dependsOn?: string[];
  /**
   * Exempts this Workload from being paused and drained for those that it depends on.
   */
  allowDataLoss?: boolean;
  rollout?: Rollout;
  hooks?: Hooks;
}
export interface CoreV1PodTemplateSpec {
  metadata?: MetaV1ObjectMeta;
  spec?: CoreV1PodSpec;
}
export interface MetaV1ObjectMeta {
  annotations?: {
    [k: string]: string;
  };
  creationTimestamp?: MetaV1Time;
  deletionGracePeriodSeconds?: number;
  deletionTimestamp?: MetaV1Time;
  finalizers?: string[];
  generateName?: string;
  generation?: number;
  labels?: {
    [k: string]: string;
  };
  managedFields?: MetaV1ManagedFieldsEntry[];
  name?: string;
  namespace?: string;
  ownerReferences?: MetaV1OwnerReference[];
  resourceVersion?: string;
  selfLink?: string;
  uid?: string;
}
export interface MetaV1ManagedFieldsEntry {
  apiVersion?: string;
  fieldsType?: string;
  fieldsV1?: MetaV1FieldsV1;
  manager?: string;
  operation?: string;
  subresource?: string;
  time?: MetaV1Time;
}
export interface MetaV1FieldsV1 {
  [k: string]: unknown;
}
export interface MetaV1OwnerReference {
  apiVersion?: string;
  blockOwnerDeletion?: boolean;
  controller?: boolean;
  kind?: string;
  name?: string;
  uid?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1PodSpec {
  activeDeadlineSeconds?: number;
  affinity?: CoreV1Affinity;
  automountServiceAccountToken?: boolean;
  containers?: CoreV1Container[];
  dnsConfig?: CoreV1PodDNSConfig;
  dnsPolicy?: "ClusterFirst" | "ClusterFirstWithHostNet" | "Default" | "None";
  enableServiceLinks?: boolean;
  ephemeralContainers?: CoreV1EphemeralContainer[];
  hostAliases?: CoreV1HostAlias[];
  hostIPC?: boolean;
  hostNetwork?: boolean;
  hostPID?: boolean;
  hostUsers?: boolean;
  hostname?: string;
  hostnameOverride?: string;
  imagePullSecrets?: CoreV1LocalObjectReference[];
  initContainers?: CoreV1Container[];
  nodeName?: string;
  nodeSelector?: {
    [k: string]: string;
  };
  os?: CoreV1PodOS;
  overhead?: {
    [k: string]: ResourceQuantity;
  };
  preemptionPolicy?: "Never" | "PreemptLowerPriority";
  priority?: number;
  priorityClassName?: string;
  readinessGates?: CoreV1PodReadinessGate[];
  resourceClaims?: CoreV1PodResourceClaim[];
  resources?: CoreV1ResourceRequirements;
  restartPolicy?: "Always" | "Never" | "OnFailure";
  runtimeClassName?: string;
  schedulerName?: string;
  schedulingGates?: CoreV1PodSchedulingGate[];
  securityContext?: CoreV1PodSecurityContext;
  serviceAccount?: string;
  serviceAccountName?: string;
  setHostnameAsFQDN?: boolean;
  shareProcessNamespace?: boolean;
  subdomain?: string;
  terminationGracePeriodSeconds?: number;
  tolerations?: CoreV1Toleration[];
  topologySpreadConstraints?: CoreV1TopologySpreadConstraint[];
  volumes?: CoreV1Volume[];
}
export interface CoreV1Affinity {
  nodeAffinity?: CoreV1NodeAffinity;
  podAffinity?: CoreV1PodAffinity;
  podAntiAffinity?: CoreV1PodAntiAffinity;
}
export interface CoreV1NodeAffinity {
  preferredDuringSchedulingIgnoredDuringExecution?: CoreV1PreferredSchedulingTerm[];
  requiredDuringSchedulingIgnoredDuringExecution?: CoreV1NodeSelector;
}
export interface CoreV1PreferredSchedulingTerm {
  preference?: CoreV1NodeSelectorTerm;
  weight?: number;
}
export interface CoreV1NodeSelectorTerm {
  matchExpressions?: CoreV1NodeSelectorRequirement[];
  matchFields?: CoreV1NodeSelectorRequirement[];
}
export interface CoreV1NodeSelectorRequirement {
  key?: string;
  operator?: "DoesNotExist" | "Exists" | "Gt" | "In" | "Lt" | "NotIn";
  values?: string[];
}
export interface CoreV1NodeSelector {
  nodeSelectorTerms?: CoreV1NodeSelectorTerm[];
}
export interface CoreV1PodAffinity {
  preferredDuringSchedulingIgnoredDuringExecution?: CoreV1WeightedPodAffinityTerm[];
  requiredDuringSchedulingIgnoredDuringExecution?: CoreV1PodAffinityTerm[];
}
export interface CoreV1WeightedPodAffinityTerm {
  podAffinityTerm?: CoreV1PodAffinityTerm;
  weight?: number;
}
export interface CoreV1PodAffinityTerm {
  labelSelector?: MetaV1LabelSelector;
  matchLabelKeys?: string[];
  mismatchLabelKeys?: string[];
  namespaceSelector?: MetaV1LabelSelector;
  namespaces?: string[];
  topologyKey?: string;
}
export interface MetaV1LabelSelector {
  matchExpressions?: MetaV1LabelSelectorRequirement[];
  matchLabels?: {
    [k: string]: string;
  };
}
export interface MetaV1LabelSelectorRequirement {
  key?: string;
  operator?: string;
  values?: string[];
}
export interface CoreV1PodAntiAffinity {
  preferredDuringSchedulingIgnoredDuringExecution?: CoreV1WeightedPodAffinityTerm[];
  requiredDuringSchedulingIgnoredDuringExecution?: CoreV1PodAffinityTerm[];
}
export interface CoreV1Container {
  args?: string[];
  command?: string[];
  env?: CoreV1EnvVar[];
  envFrom?: CoreV1EnvFromSource[];
  image?: string;
  imagePullPolicy?: "Always" | "IfNotPresent" | "Never";
  lifecycle?: CoreV1Lifecycle;
  livenessProbe?: CoreV1Probe;
  name?: string;
  ports?: CoreV1ContainerPort[];
  readinessProbe?: CoreV1Probe;
  resizePolicy?: CoreV1ContainerResizePolicy[];
  resources?: CoreV1ResourceRequirements;
  restartPolicy?: string;
  restartPolicyRules?: CoreV1ContainerRestartRule[];
  securityContext?: CoreV1SecurityContext;
  startupProbe?: CoreV1Probe;
  stdin?: boolean;
  stdinOnce?: boolean;
  terminationMessagePath?: string;
  terminationMessagePolicy?: "FallbackToLogsOnError" | "File";
  tty?: boolean;
  volumeDevices?: CoreV1VolumeDevice[];
  volumeMounts?: CoreV1VolumeMount[];
  workingDir?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1EnvVar {
  name?: string;
  value?: string;
  valueFrom?: CoreV1EnvVarSource;
  $patch?: "delete" | "replace";
}
export interface CoreV1EnvVarSource {
  configMapKeyRef?: CoreV1ConfigMapKeySelector;
  fieldRef?: CoreV1ObjectFieldSelector;
  fileKeyRef?: CoreV1FileKeySelector;
  resourceFieldRef?: CoreV1ResourceFieldSelector;
  secretKeyRef?: CoreV1SecretKeySelector;
}
export interface CoreV1ConfigMapKeySelector {
  key?: string;
  name?: string;
  optional?: boolean;
}
export interface CoreV1ObjectFieldSelector {
  apiVersion?: string;
  fieldPath?: string;
}
export interface CoreV1FileKeySelector {
  key?: string;
  optional?: boolean;
  path?: string;
  volumeName?: string;
}
export interface CoreV1ResourceFieldSelector {
  containerName?: string;
  divisor?: ResourceQuantity;
  resource?: string;
}
export interface CoreV1SecretKeySelector {
  key?: string;
  name?: string;
  optional?: boolean;
}
export interface CoreV1EnvFromSource {
  configMapRef?: CoreV1ConfigMapEnvSource;
  prefix?: string;
  secretRef?: CoreV1SecretEnvSource;
}
export interface CoreV1ConfigMapEnvSource {
  name?: string;
  optional?: boolean;
}
export interface CoreV1SecretEnvSource {
  name?: string;
  optional?: boolean;
}
export interface CoreV1Lifecycle {
  postStart?: CoreV1LifecycleHandler;
  preStop?: CoreV1LifecycleHandler;
  stopSignal?:
    | "SIGABRT"
    | "SIGALRM"
    | "SIGBUS"
    | "SIGCHLD"
    | "SIGCLD"
    | "SIGCONT"
    | "SIGFPE"
    | "SIGHUP"
    | "SIGILL"
    | "SIGINT"
    | "SIGIO"
    | "SIGIOT"
    | "SIGKILL"
    | "SIGPIPE"
    | "SIGPOLL"
    | "SIGPROF"
    | "SIGPWR"
    | "SIGQUIT"
    | "SIGRTMAX"
    | "SIGRTMAX-1"
    | "SIGRTMAX-10"
    | "SIGRTMAX-11"
    | "SIGRTMAX-12"
    | "SIGRTMAX-13"
    | "SIGRTMAX-14"
    | "SIGRTMAX-2"
    | "SIGRTMAX-3"
    | "SIGRTMAX-4"
    | "SIGRTMAX-5"
    | "SIGRTMAX-6"
    | "SIGRTMAX-7"
    | "SIGRTMAX-8"
    | "SIGRTMAX-9"
    | "SIGRTMIN"
    | "SIGRTMIN+1"
    | "SIGRTMIN+10"
    | "SIGRTMIN+11"
    | "SIGRTMIN+12"
    | "SIGRTMIN+13"
    | "SIGRTMIN+14"
    | "SIGRTMIN+15"
    | "SIGRTMIN+2"
    | "SIGRTMIN+3"
    | "SIGRTMIN+4"
    | "SIGRTMIN+5"
    | "SIGRTMIN+6"
    | "SIGRTMIN+7"
    | "SIGRTMIN+8"
    | "SIGRTMIN+9"
    | "SIGSEGV"
    | "SIGSTKFLT"
    | "SIGSTOP"
    | "SIGSYS"
    | "SIGTERM"
    | "SIGTRAP"
    | "SIGTSTP"
    | "SIGTTIN"
    | "SIGTTOU"
    | "SIGURG"
    | "SIGUSR1"
    | "SIGUSR2"
    | "SIGVTALRM"
    | "SIGWINCH"
    | "SIGXCPU"
    | "SIGXFSZ";
}
export interface CoreV1LifecycleHandler {
  exec?: CoreV1ExecAction;
  httpGet?: CoreV1HTTPGetAction;
  sleep?: CoreV1SleepAction;
  tcpSocket?: CoreV1TCPSocketAction;
}
export interface CoreV1ExecAction {
  command?: string[];
}
export interface CoreV1HTTPGetAction {
  host?: string;
  httpHeaders?: CoreV1HTTPHeader[];
  path?: string;
  port?: IntstrIntOrString;
  scheme?: "HTTP" | "HTTPS";
}
export interface CoreV1HTTPHeader {
  name?: string;
  value?: string;
}
export interface CoreV1SleepAction {
  seconds?: number;
}
export interface CoreV1TCPSocketAction {
  host?: string;
  port?: IntstrIntOrString;
}
export interface CoreV1Probe {
  exec?: CoreV1ExecAction;
  failureThreshold?: number;
  grpc?: CoreV1GRPCAction;
  httpGet?: CoreV1HTTPGetAction;
  initialDelaySeconds?: number;
  periodSeconds?: number;
  successThreshold?: number;
  tcpSocket?: CoreV1TCPSocketAction;
  terminationGracePeriodSeconds?: number;
  timeoutSeconds?: number;
}
export interface CoreV1GRPCAction {
  port?: number;
  service?: string;
}
export interface CoreV1ContainerPort {
  containerPort?: number;
  hostIP?: string;
  hostPort?: number;
  name?: string;
  protocol?: "SCTP" | "TCP" | "UDP";
  $patch?: "delete" | "replace";
}
export interface CoreV1ContainerResizePolicy {
  resourceName?: string;
  restartPolicy?: string;
}
export interface CoreV1ResourceRequirements {
  claims?: CoreV1ResourceClaim[];
  limits?: {
    [k: string]: ResourceQuantity;
  };
  requests?: {
    [k: string]: ResourceQuantity;
  };
}
export interface CoreV1ResourceClaim {
  name?: string;
  request?: string;
}
export interface CoreV1ContainerRestartRule {
  action?: string;
  exitCodes?: CoreV1ContainerRestartRuleOnExitCodes;
}
export interface CoreV1ContainerRestartRuleOnExitCodes {
  operator?: string;
  values?: number[];
}
export interface CoreV1SecurityContext {
  allowPrivilegeEscalation?: boolean;
  appArmorProfile?: CoreV1AppArmorProfile;
  capabilities?: CoreV1Capabilities;
  privileged?: boolean;
  procMount?: "Default" | "Unmasked";
  readOnlyRootFilesystem?: boolean;
  runAsGroup?: number;
  runAsNonRoot?: boolean;
  runAsUser?: number;
  seLinuxOptions?: CoreV1SELinuxOptions;
  seccompProfile?: CoreV1SeccompProfile;
  windowsOptions?: CoreV1WindowsSecurityContextOptions;
}
export interface CoreV1AppArmorProfile {
  localhostProfile?: string;
  type?: "Localhost" | "RuntimeDefault" | "Unconfined";
}
export interface CoreV1Capabilities {
  add?: string[];
  drop?: string[];
}
export interface CoreV1SELinuxOptions {
  level?: string;
  role?: string;
  type?: string;
  user?: string;
}
export interface CoreV1SeccompProfile {
  localhostProfile?: string;
  type?: "Localhost" | "RuntimeDefault" | "Unconfined";
}
export interface CoreV1WindowsSecurityContextOptions {
  gmsaCredentialSpec?: string;
  gmsaCredentialSpecName?: string;
  hostProcess?: boolean;
  runAsUserName?: string;
}
export interface CoreV1VolumeDevice {
  devicePath?: string;
  name?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1VolumeMount {
  mountPath?: string;
  mountPropagation?: "Bidirectional" | "HostToContainer" | "None";
  name?: string;
  readOnly?: boolean;
  recursiveReadOnly?: string;
  subPath?: string;
  subPathExpr?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1PodDNSConfig {
  nameservers?: string[];
  options?: CoreV1PodDNSConfigOption[];
  searches?: string[];
}
export interface CoreV1PodDNSConfigOption {
  name?: string;
  value?: string;
}
export interface CoreV1EphemeralContainer {
  args?: string[];
  command?: string[];
  env?: CoreV1EnvVar[];
  envFrom?: CoreV1EnvFromSource[];
  image?: string;
  imagePullPolicy?: "Always" | "IfNotPresent" | "Never";
  lifecycle?: CoreV1Lifecycle;
  livenessProbe?: CoreV1Probe;
  name?: string;
  ports?: CoreV1ContainerPort[];
  readinessProbe?: CoreV1Probe;
  resizePolicy?: CoreV1ContainerResizePolicy[];
  resources?: CoreV1ResourceRequirements;
  restartPolicy?: string;
  restartPolicyRules?: CoreV1ContainerRestartRule[];
  securityContext?: CoreV1SecurityContext;
  startupProbe?: CoreV1Probe;
  stdin?: boolean;
  stdinOnce?: boolean;
  targetContainerName?: string;
  terminationMessagePath?: string;
  terminationMessagePolicy?: "FallbackToLogsOnError" | "File";
  tty?: boolean;
  volumeDevices?: CoreV1VolumeDevice[];
  volumeMounts?: CoreV1VolumeMount[];
  workingDir?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1HostAlias {
  hostnames?: string[];
  ip?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1LocalObjectReference {
  name?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1PodOS {
  name?: string;
}
export interface CoreV1PodReadinessGate {
  conditionType?: string;
}
export interface CoreV1PodResourceClaim {
  name?: string;
  resourceClaimName?: string;
  resourceClaimTemplateName?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1PodSchedulingGate {
  name?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1PodSecurityContext {
  appArmorProfile?: CoreV1AppArmorProfile;
  fsGroup?: number;
  fsGroupChangePolicy?: "Always" | "OnRootMismatch";
  runAsGroup?: number;
  runAsNonRoot?: boolean;
  runAsUser?: number;
  seLinuxChangePolicy?: string;
  seLinuxOptions?: CoreV1SELinuxOptions;
  seccompProfile?: CoreV1SeccompProfile;
  supplementalGroups?: number[];
  supplementalGroupsPolicy?: "Merge" | "Strict";
  sysctls?: CoreV1Sysctl[];
  windowsOptions?: CoreV1WindowsSecurityContextOptions;
}
export interface CoreV1Sysctl {
  name?: string;
  value?: string;
}
export interface CoreV1Toleration {
  effect?: "NoExecute" | "NoSchedule" | "PreferNoSchedule";
  key?: string;
  operator?: "Equal" | "Exists";
  tolerationSeconds?: number;
  value?: string;
}
export interface CoreV1TopologySpreadConstraint {
  labelSelector?: MetaV1LabelSelector;
  matchLabelKeys?: string[];
  maxSkew?: number;
  minDomains?: number;
  nodeAffinityPolicy?: "Honor" | "Ignore";
  nodeTaintsPolicy?: "Honor" | "Ignore";
  topologyKey?: string;
  whenUnsatisfiable?: "DoNotSchedule" | "ScheduleAnyway";
  $patch?: "delete" | "replace";
}
export interface CoreV1Volume {
  awsElasticBlockStore?: CoreV1AWSElasticBlockStoreVolumeSource;
  azureDisk?: CoreV1AzureDiskVolumeSource;
  azureFile?: CoreV1AzureFileVolumeSource;
  cephfs?: CoreV1CephFSVolumeSource;
  cinder?: CoreV1CinderVolumeSource;
  configMap?: CoreV1ConfigMapVolumeSource;
  csi?: CoreV1CSIVolumeSource;
  downwardAPI?: CoreV1DownwardAPIVolumeSource;
  emptyDir?: CoreV1EmptyDirVolumeSource;
  ephemeral?: CoreV1EphemeralVolumeSource;
  fc?: CoreV1FCVolumeSource;
  flexVolume?: CoreV1FlexVolumeSource;
  flocker?: CoreV1FlockerVolumeSource;
  gcePersistentDisk?: CoreV1GCEPersistentDiskVolumeSource;
  gitRepo?: CoreV1GitRepoVolumeSource;
  glusterfs?: CoreV1GlusterfsVolumeSource;
  hostPath?: CoreV1HostPathVolumeSource;
  image?: CoreV1ImageVolumeSource;
  iscsi?: CoreV1ISCSIVolumeSource;
  name?: string;
  nfs?: CoreV1NFSVolumeSource;
  persistentVolumeClaim?: CoreV1PersistentVolumeClaimVolumeSource;
  photonPersistentDisk?: CoreV1PhotonPersistentDiskVolumeSource;
  portworxVolume?: CoreV1PortworxVolumeSource;
  projected?: CoreV1ProjectedVolumeSource;
  quobyte?: CoreV1QuobyteVolumeSource;
  rbd?: CoreV1RBDVolumeSource;
  scaleIO?: CoreV1ScaleIOVolumeSource;
  secret?: CoreV1SecretVolumeSource;
  storageos?: CoreV1StorageOSVolumeSource;
  vsphereVolume?: CoreV1VsphereVirtualDiskVolumeSource;
  $patch?: "delete" | "replace";
}
export interface CoreV1AWSElasticBlockStoreVolumeSource {
  fsType?: string;
  partition?: number;
  readOnly?: boolean;
  volumeID?: string;
}
export interface CoreV1AzureDiskVolumeSource {
  cachingMode?: "None" | "ReadOnly" | "ReadWrite";
  diskName?: string;
  diskURI?: string;
  fsType?: string;
  kind?: "Dedicated" | "Managed" | "Shared";
  readOnly?: boolean;
}
export interface CoreV1AzureFileVolumeSource {
  readOnly?: boolean;
  secretName?: string;
  shareName?: string;
}
export interface CoreV1CephFSVolumeSource {
  monitors?: string[];
  path?: string;
  readOnly?: boolean;
  secretFile?: string;
  secretRef?: CoreV1LocalObjectReference;
  user?: string;
}
export interface CoreV1CinderVolumeSource {
  fsType?: string;
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
  volumeID?: string;
}
export interface CoreV1ConfigMapVolumeSource {
  defaultMode?: number;
  items?: CoreV1KeyToPath[];
  name?: string;
  optional?: boolean;
}
export interface CoreV1KeyToPath {
  key?: string;
  mode?: number;
  path?: string;
}
export interface CoreV1CSIVolumeSource {
  driver?: string;
  fsType?: string;
  nodePublishSecretRef?: CoreV1LocalObjectReference;
  readOnly?: boolean;
  volumeAttributes?: {
    [k: string]: string;
  };
}
export interface CoreV1DownwardAPIVolumeSource {
  defaultMode?: number;
  items?: CoreV1DownwardAPIVolumeFile[];
}
export interface CoreV1DownwardAPIVolumeFile {
  fieldRef?: CoreV1ObjectFieldSelector;
  mode?: number;
  path?: string;
  resourceFieldRef?: CoreV1ResourceFieldSelector;
}
export interface CoreV1EmptyDirVolumeSource {
  medium?: string;
  sizeLimit?: ResourceQuantity;
}
export interface CoreV1EphemeralVolumeSource {
  volumeClaimTemplate?: CoreV1PersistentVolumeClaimTemplate;
}
export interface CoreV1PersistentVolumeClaimTemplate {
  metadata?: MetaV1ObjectMeta;
  spec?: CoreV1PersistentVolumeClaimSpec;
}
export interface CoreV1PersistentVolumeClaimSpec {
  accessModes?: ("ReadOnlyMany" | "ReadWriteMany" | "ReadWriteOnce" | "ReadWriteOncePod")[];
  dataSource?: CoreV1TypedLocalObjectReference;
  dataSourceRef?: CoreV1TypedObjectReference;
  resources?: CoreV1VolumeResourceRequirements;
  selector?: MetaV1LabelSelector;
  storageClassName?: string;
  volumeAttributesClassName?: string;
  volumeMode?: "Block" | "Filesystem";
  volumeName?: string;
}
export interface CoreV1TypedLocalObjectReference {
  apiGroup?: string;
  kind?: string;
  name?: string;
}
export interface CoreV1TypedObjectReference {
  apiGroup?: string;
  kind?: string;
  name?: string;
  namespace?: string;
}
export interface CoreV1VolumeResourceRequirements {
  limits?: {
    [k: string]: ResourceQuantity;
  };
  requests?: {
    [k: string]: ResourceQuantity;
  };
}
export interface CoreV1FCVolumeSource {
  fsType?: string;
  lun?: number;
  readOnly?: boolean;
  targetWWNs?: string[];
  wwids?: string[];
}
export interface CoreV1FlexVolumeSource {
  driver?: string;
  fsType?: string;
  options?: {
    [k: string]: string;
  };
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
}
export interface CoreV1FlockerVolumeSource {
  datasetName?: string;
  datasetUUID?: string;
}
export interface CoreV1GCEPersistentDiskVolumeSource {
  fsType?: string;
  partition?: number;
  pdName?: string;
  readOnly?: boolean;
}
export interface CoreV1GitRepoVolumeSource {
  directory?: string;
  repository?: string;
  revision?: string;
}
export interface CoreV1GlusterfsVolumeSource {
  endpoints?: string;
  path?: string;
  readOnly?: boolean;
}
export interface CoreV1HostPathVolumeSource {
  path?: string;
  type?: "" | "BlockDevice" | "CharDevice" | "Directory" | "DirectoryOrCreate" | "File" | "FileOrCreate" | "Socket";
}
export interface CoreV1ImageVolumeSource {
  pullPolicy?: "Always" | "IfNotPresent" | "Never";
  reference?: string;
}
export interface CoreV1ISCSIVolumeSource {
  chapAuthDiscovery?: boolean;
  chapAuthSession?: boolean;
  fsType?: string;
  initiatorName?: string;
  iqn?: string;
  iscsiInterface?: string;
  lun?: number;
  portals?: string[];
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
  targetPortal?: string;
}
export interface CoreV1NFSVolumeSource {
  path?: string;
  readOnly?: boolean;
  server?: string;
}
export interface CoreV1PersistentVolumeClaimVolumeSource {
  claimName?: string;
  readOnly?: boolean;
}
export interface CoreV1PhotonPersistentDiskVolumeSource {
  fsType?: string;
  pdID?: string;
}
export interface CoreV1PortworxVolumeSource {
  fsType?: string;
  readOnly?: boolean;
  volumeID?: string;
}
export interface CoreV1ProjectedVolumeSource {
  defaultMode?: number;
  sources?: CoreV1VolumeProjection[];
}
export interface CoreV1VolumeProjection {
  clusterTrustBundle?: CoreV1ClusterTrustBundleProjection;
  configMap?: CoreV1ConfigMapProjection;
  downwardAPI?: CoreV1DownwardAPIProjection;
  podCertificate?: CoreV1PodCertificateProjection;
  secret?: CoreV1SecretProjection;
  serviceAccountToken?: CoreV1ServiceAccountTokenProjection;
}
export interface CoreV1ClusterTrustBundleProjection {
  labelSelector?: MetaV1LabelSelector;
  name?: string;
  optional?: boolean;
  path?: string;
  signerName?: string;
}
export interface CoreV1ConfigMapProjection {
  items?: CoreV1KeyToPath[];
  name?: string;
  optional?: boolean;
}
export interface CoreV1DownwardAPIProjection {
  items?: CoreV1DownwardAPIVolumeFile[];
}
export interface CoreV1PodCertificateProjection {
  certificateChainPath?: string;
  credentialBundlePath?: string;
  keyPath?: string;
  keyType?: string;
  maxExpirationSeconds?: number;
  signerName?: string;
}
export interface CoreV1SecretProjection {
  items?: CoreV1KeyToPath[];
  name?: string;
  optional?: boolean;
}
export interface CoreV1ServiceAccountTokenProjection {
  audience?: string;
  expirationSeconds?: number;
  path?: string;
}
export interface CoreV1QuobyteVolumeSource {
  group?: string;
  readOnly?: boolean;
  registry?: string;
  tenant?: string;
  user?: string;
  volume?: string;
}
export interface CoreV1RBDVolumeSource {
  fsType?: string;
  image?: string;
  keyring?: string;
  monitors?: string[];
  pool?: string;
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
  user?: string;
}
export interface CoreV1ScaleIOVolumeSource {
  fsType?: string;
  gateway?: string;
  protectionDomain?: string;
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
  sslEnabled?: boolean;
  storageMode?: string;
  storagePool?: string;
  system?: string;
  volumeName?: string;
}
export interface CoreV1SecretVolumeSource {
  defaultMode?: number;
  items?: CoreV1KeyToPath[];
  optional?: boolean;
  secretName?: string;
}
export interface CoreV1StorageOSVolumeSource {
  fsType?: string;
  readOnly?: boolean;
  secretRef?: CoreV1LocalObjectReference;
  volumeName?: string;
  volumeNamespace?: string;
}
export interface CoreV1VsphereVirtualDiskVolumeSource {
  fsType?: string;
  storagePolicyID?: string;
  storagePolicyName?: string;
  volumePath?: string;
}
export interface CoreV1PersistentVolumeClaim {
  apiVersion?: string;
  kind?: string;
  metadata?: MetaV1ObjectMeta;
  spec?: CoreV1PersistentVolumeClaimSpec;
  status?: CoreV1PersistentVolumeClaimStatus;
  $patch?: "delete" | "replace";
}
export interface CoreV1PersistentVolumeClaimStatus {
  accessModes?: ("ReadOnlyMany" | "ReadWriteMany" | "ReadWriteOnce" | "ReadWriteOncePod")[];
  allocatedResourceStatuses?: {
    [k: string]:
      | "ControllerResizeInProgress"
      | "ControllerResizeInfeasible"
      | "NodeResizeInProgress"
      | "NodeResizeInfeasible"
      | "NodeResizePending";
  };
  allocatedResources?: {
    [k: string]: ResourceQuantity;
  };
  capacity?: {
    [k: string]: ResourceQuantity;
  };
  conditions?: CoreV1PersistentVolumeClaimCondition[];
  currentVolumeAttributesClassName?: string;
  modifyVolumeStatus?: CoreV1ModifyVolumeStatus;
  phase?: "Bound" | "Lost" | "Pending";
}
export interface CoreV1PersistentVolumeClaimCondition {
  lastProbeTime?: MetaV1Time;
  lastTransitionTime?: MetaV1Time;
  message?: string;
  reason?: string;
  status?: string;
  type?: string;
  $patch?: "delete" | "replace";
}
export interface CoreV1ModifyVolumeStatus {
  status?: "InProgress" | "Infeasible" | "Pending";
  targetVolumeAttributesClassName?: string;
}
/**
 * A claim is deleted only where this says `Delete`.
 */
export interface VolumeRetention {
  /**
   * For an instance that is removed.
   */
  whenScaled?: "Retain" | "Delete";
  /**
   * For all instances, when the Workload's manifest is removed.
   */
  whenDeleted?: "Retain" | "Delete";
}
/**
 * A group of instances.
 */
export interface Pool {
  /**
   * The value of the `pawl.dev/pool` label.
   */
  name: string;
  /**
   * Instances in this pool; under Daemon placement, on each node.
   */
  replicas?: number;
  /**
   * The ordinals that it may use, such as `["10-19", 25]`. Left out, any that no other pool lists.
   */
  ordinals?: (number | string)[];
  template?: CoreV1PodTemplateSpec;
  /**
   * Merged by name over `spec.volumeClaimTemplates`.
   */
  volumeClaimTemplates?: CoreV1PersistentVolumeClaim[];
  placement?: Placement;
}
/**
 * Where a pool's instances run.
 */
export interface Placement {
  /**
   * `Spread` divides `replicas` among the spreads by weight. `Daemon` puts `replicas` on each matching node.
   */
  mode?: "Spread" | "Daemon";
  /**
   * Allows one instance of the pool on a node.
   */
  onePerNode?: boolean;
  /**
   * Sets of nodes. With none, every node will do.
   */
  spreads?: Spread[];
}
/**
 * A set of nodes.
 */
export interface Spread {
  /**
   * The value of the `pawl.dev/spread` label.
   */
  name: string;
  /**
   * The labels that its nodes have.
   */
  nodeSelector?: {
    [k: string]: string;
  };
  /**
   * Its share of the pool. Daemon placement ignores it.
   */
  weight?: number;
}
/**
 * How changes reach running instances.
 */
export interface Rollout {
  /**
   * Moves no further instance to a new revision.
   */
  paused?: boolean;
  /**
   * At most this many instances move to the new revision. Left out, all do.
   */
  canary?: number;
  /**
   * Outside these, a rollout disturbs no instance that is up. Left out, any time will do.
   *
   * @minItems 1
   */
  windows?: Window[];
  /**
   * Workloads of one namespace with the same group share a gate. Left out, the StatefulSet's labels decide.
   */
  group?: string;
  /**
   * With no progress for this long, the Workload is Stalled.
   */
  progressDeadlineSeconds?: number;
  /**
   * How long a Progressive trial must stay available.
   */
  assessSeconds?: number;
  /**
   * A revision to accept without assessment.
   */
  promote?: string;
  /**
   * Each changed field gets the strategy of its most specific rule.
   */
  rules?: Rule[];
}
/**
 * A time of the week, by the wall clock of its zone.
 */
export interface Window {
  /**
   * The days on which it opens. Left out, every day.
   *
   * @minItems 1
   */
  days?: ("Mon" | "Tue" | "Wed" | "Thu" | "Fri" | "Sat" | "Sun")[];
  /**
   * When it opens, as `"02:00"`.
   */
  from: string;
  /**
   * When it closes. A time before `from` is on the next day.
   */
  to: string;
  /**
   * An IANA name, such as `Europe/Berlin` or `UTC`.
   */
  timeZone: string;
}
/**
 * Picks a strategy for a field.
 */
export interface Rule {
  /**
   * Starts at `template`, `volumeClaimTemplates` or `config`. `[]` is every item and `[name]` one, as in `template.spec.containers[db].image` or `config[settings]`.
   */
  path: string;
  /**
   * How a change of it is made.
   */
  strategy: "Direct" | "Reload" | "Rolling" | "Progressive" | "PauseAndDrain";
  /**
   * If false, a map counts only when it appears or disappears.
   */
  includeSubfields?: boolean;
}
/**
 * A hook succeeds with exit code 0 or a 2xx status, and is otherwise retried.
 */
export interface Hooks {
  role?: Probe;
  memberId?: Probe;
  healthy?: Probe;
  clusterHealthy?: Probe;
  join?: Hook;
  afterJoin?: Hook;
  decommission?: Hook;
  recommission?: Hook;
  forceRemove?: Hook;
  switchover?: Hook;
  beforeRollout?: Hook;
  beforeRestart?: Hook;
  afterRestart?: Hook;
  reload?: Hook;
  pause?: Hook;
  resume?: Hook;
}
/**
 * A question to an instance. It should change nothing.
 */
export interface Probe {
  /**
   * `Self` is the instance concerned, `Peer` another Ready member. The default is `Self`; `join` and `forceRemove` always run on a peer, and an `until` runs where its hook does.
   */
  runOn?: "Self" | "Peer";
  exec?: Exec;
  http?: Http;
  /**
   * For `role` only, in place of those: reads this label of the Pod.
   */
  label?: string;
  /**
   * How long one attempt may take. A hook that changes something is then overdue, and is still awaited.
   */
  timeoutSeconds?: number;
  /**
   * A JavaScript regular expression that the output must match. `^` and `$` match at each line, and a `$(PAWL_…)` variable matches its value.
   */
  output?: string;
  /**
   * Maps the first group of `output`, or else the whole output, to the hook's value.
   */
  values?: {
    [k: string]: string;
  };
  /**
   * For `healthy` only: also asks a Pod that runs but is not Ready, so that the status can say why.
   */
  whileUnready?: boolean;
}
/**
 * A command in a container, with no shell.
 */
export interface Exec {
  /**
   * Left out, the first container.
   */
  container?: string;
  /**
   * The program and its arguments. `$(PAWL_…)` variables are expanded.
   *
   * @minItems 1
   */
  command: string[];
}
/**
 * A request through the API server's Pod proxy.
 */
export interface Http {
  /**
   * A number, or the name of a container's port.
   */
  port: number | string;
  /**
   * With the query, if any. `$(PAWL_…)` variables are expanded.
   */
  path?: string;
  /**
   * The HTTP method.
   */
  method?: "GET" | "HEAD" | "POST" | "PUT" | "PATCH" | "DELETE";
  /**
   * What the port speaks.
   */
  scheme?: "HTTP" | "HTTPS";
  /**
   * Request headers. The proxy passes on no `Authorization`.
   */
  headers?: {
    [k: string]: string;
  };
  /**
   * The request's body. `$(PAWL_…)` variables are expanded.
   */
  body?: string;
}
/**
 * A request to an instance. After a crash it may run again.
 */
export interface Hook {
  /**
   * `Self` is the instance concerned, `Peer` another Ready member. The default is `Self`; `join` and `forceRemove` always run on a peer, and an `until` runs where its hook does.
   */
  runOn?: "Self" | "Peer";
  exec?: Exec;
  http?: Http;
  /**
   * For `role` only, in place of those: reads this label of the Pod.
   */
  label?: string;
  /**
   * How long one attempt may take. A hook that changes something is then overdue, and is still awaited.
   */
  timeoutSeconds?: number;
  /**
   * A JavaScript regular expression that the output must match. `^` and `$` match at each line, and a `$(PAWL_…)` variable matches its value.
   */
  output?: string;
  /**
   * Maps the first group of `output`, or else the whole output, to the hook's value.
   */
  values?: {
    [k: string]: string;
  };
  until?: Probe;
  /**
   * For `switchover` only: the system decides who takes over, so any new holder is a success.
   */
  choosesSuccessor?: boolean;
}
