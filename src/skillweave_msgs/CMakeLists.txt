cmake_minimum_required(VERSION 3.21)
project(skillweave_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  action/ExecuteTask.action
  msg/ActionChunks.msg
  msg/RecorderStatus.msg
  msg/RobotStatus.msg
  msg/RunStatus.msg
  msg/SteeringState.msg
  msg/StreamHealth.msg
  msg/TaskStatus.msg
  msg/TeleopStatus.msg
  msg/TrialStatus.msg
  srv/CommandRobot.srv
  srv/CommandTeleop.srv
  srv/CommandTrial.srv
  srv/InjectFault.srv
  srv/JudgeSubtask.srv
  srv/PlanChunks.srv
  srv/Record.srv
  srv/ResetTwin.srv
  srv/TakeOver.srv
  DEPENDENCIES sensor_msgs std_msgs
)

# Message packages installed from wheels name include folders of the computer that built them.
get_directory_property(imported_targets IMPORTED_TARGETS)
list(FILTER imported_targets INCLUDE REGEX "__rosidl_generator_py$")
foreach(target IN LISTS imported_targets)
  get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set(existing "")
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}")
      list(APPEND existing "${folder}")
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${existing}")
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
