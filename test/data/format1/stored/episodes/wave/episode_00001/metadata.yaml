rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    modality: teleop
  duration:
    nanoseconds: 600000000
  files:
  - duration:
      nanoseconds: 600000000
    message_count: 56
    path: episode_00001.mcap
    starting_time:
      nanoseconds_since_epoch: 1800000000100000000
  message_count: 56
  relative_file_paths:
  - episode_00001.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1800000000100000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 18
    topic_metadata:
      name: /front/image_raw
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/Image
      type_description_hash: 
        RIHS01_d31d41a9a4c4bc8eae9be757b0beed306564f7526c88ea6a4588fb9582527d47
  - message_count: 19
    topic_metadata:
      name: /joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 19
    topic_metadata:
      name: /joint_commands
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: 
        RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  version: 8
