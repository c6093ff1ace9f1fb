# Made up.
Region: eu-west-1
Image: {Os: alinux2, CustomAmi: ami-0123456789abcdef0}
HeadNode: {InstanceType: t3.large}
Tags: [{Key: team, Value: physics}]
Scheduling:
  Scheduler: slurm
  SlurmSettings: {ScaledownIdletime: 7}
  SlurmQueues:
    - Name: main
      CapacityType: SPOT
      JobExclusiveAllocation: true
      CustomSlurmSettings: {MaxTime: "10:00"}
      Networking:
        SubnetIds: [subnet-0a, subnet-0b]
        SecurityGroups: [sg-01]
        PlacementGroup: {Enabled: true}
      CustomActions: {OnNodeStart: {Script: "https://example.org/hush"}}
      ComputeResources:
        - Name: gpu
          InstanceType: g5.xlarge
          MinCount: 2
          MaxCount: 5
          SpotPrice: 0.4
          DynamicNodePriority: 50
          SchedulableMemory: 14000
          Efa: {Enabled: true}
SharedStorage:
  - {Name: a, MountDir: shared, StorageType: Efs, EfsSettings: {FileSystemId: fs-01}}
  - {Name: b, MountDir: /scratch, StorageType: FsxLustre}
