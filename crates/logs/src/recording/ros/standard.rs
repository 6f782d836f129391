//! The layouts of ROS 2's usual messages, for bags that do not hold them.

/// Each type with its fields. `H` stands for a header.
const TYPES: [(&str, &str); 41] = [
    ("std_msgs/Header", "time stamp, string frame_id"),
    ("std_msgs/MultiArrayLayout", "MultiArrayDimension[] dim, uint32 data_offset"),
    ("std_msgs/MultiArrayDimension", "string label, uint32 size, uint32 stride"),
    ("geometry_msgs/Vector3", "float64 x, float64 y, float64 z"),
    ("geometry_msgs/Point", "float64 x, float64 y, float64 z"),
    ("geometry_msgs/Quaternion", "float64 x, float64 y, float64 z, float64 w"),
    ("geometry_msgs/Pose2D", "float64 x, float64 y, float64 theta"),
    ("geometry_msgs/Pose", "Point position, Quaternion orientation"),
    ("geometry_msgs/Transform", "Vector3 translation, Quaternion rotation"),
    ("geometry_msgs/Twist", "Vector3 linear, Vector3 angular"),
    ("geometry_msgs/Accel", "Vector3 linear, Vector3 angular"),
    ("geometry_msgs/Wrench", "Vector3 force, Vector3 torque"),
    ("geometry_msgs/PoseWithCovariance", "Pose pose, float64[36] covariance"),
    ("geometry_msgs/TwistWithCovariance", "Twist twist, float64[36] covariance"),
    ("geometry_msgs/Vector3Stamped", "H, Vector3 vector"),
    ("geometry_msgs/PointStamped", "H, Point point"),
    ("geometry_msgs/QuaternionStamped", "H, Quaternion quaternion"),
    ("geometry_msgs/PoseStamped", "H, Pose pose"),
    ("geometry_msgs/TwistStamped", "H, Twist twist"),
    ("geometry_msgs/AccelStamped", "H, Accel accel"),
    ("geometry_msgs/WrenchStamped", "H, Wrench wrench"),
    ("geometry_msgs/PoseWithCovarianceStamped", "H, PoseWithCovariance pose"),
    ("geometry_msgs/TwistWithCovarianceStamped", "H, TwistWithCovariance twist"),
    ("geometry_msgs/TransformStamped", "H, string child_frame_id, Transform transform"),
    ("tf2_msgs/TFMessage", "geometry_msgs/TransformStamped[] transforms"),
    (
        "nav_msgs/Odometry",
        "H, string child_frame_id, geometry_msgs/PoseWithCovariance pose, \
         geometry_msgs/TwistWithCovariance twist",
    ),
    (
        "sensor_msgs/JointState",
        "H, string[] name, float64[] position, float64[] velocity, float64[] effort",
    ),
    (
        "sensor_msgs/Imu",
        "H, geometry_msgs/Quaternion orientation, float64[9] orientation_covariance, \
         geometry_msgs/Vector3 angular_velocity, float64[9] angular_velocity_covariance, \
         geometry_msgs/Vector3 linear_acceleration, float64[9] linear_acceleration_covariance",
    ),
    ("sensor_msgs/Joy", "H, float32[] axes, int32[] buttons"),
    ("sensor_msgs/Temperature", "H, float64 temperature, float64 variance"),
    (
        "sensor_msgs/Image",
        "H, uint32 height, uint32 width, string encoding, uint8 is_bigendian, uint32 step, \
         uint8[] data",
    ),
    ("trajectory_msgs/JointTrajectory", "H, string[] joint_names, JointTrajectoryPoint[] points"),
    (
        "trajectory_msgs/JointTrajectoryPoint",
        "float64[] positions, float64[] velocities, float64[] accelerations, float64[] effort, \
         duration time_from_start",
    ),
    (
        "control_msgs/DynamicJointState",
        "H, string[] joint_names, InterfaceValue[] interface_values",
    ),
    ("control_msgs/InterfaceValue", "string[] interface_names, float64[] values"),
    (
        "control_msgs/JointJog",
        "H, string[] joint_names, float64[] displacements, float64[] velocities, float64 duration",
    ),
    (
        "ackermann_msgs/AckermannDrive",
        "float32 steering_angle, float32 steering_angle_velocity, float32 speed, \
         float32 acceleration, float32 jerk",
    ),
    ("ackermann_msgs/AckermannDriveStamped", "H, AckermannDrive drive"),
    ("actuator_msgs/Actuators", "H, float64[] position, float64[] velocity, float64[] normalized"),
    ("rosgraph_msgs/Clock", "time clock"),
    ("std_msgs/String", "string data"),
];

/// For each of `std_msgs`' numbers, its field and that of its `MultiArray`.
const NUMBERS: [[&str; 3]; 11] = [
    ["Bool", "bool data", "bool[] data"],
    ["Float32", "float32 data", "float32[] data"],
    ["Float64", "float64 data", "float64[] data"],
    ["Int8", "int8 data", "int8[] data"],
    ["Int16", "int16 data", "int16[] data"],
    ["Int32", "int32 data", "int32[] data"],
    ["Int64", "int64 data", "int64[] data"],
    ["UInt8", "uint8 data", "uint8[] data"],
    ["UInt16", "uint16 data", "uint16[] data"],
    ["UInt32", "uint32 data", "uint32[] data"],
    ["UInt64", "uint64 data", "uint64[] data"],
];

/// The lines of a type's `.msg` file.
pub(super) fn fields(kind: &str) -> Option<Vec<&'static str>> {
    if let Some((_, fields)) = TYPES.iter().find(|(name, _)| *name == kind) {
        let written_out = |field| if field == "H" { "Header header" } else { field };
        return Some(fields.split(", ").map(written_out).collect());
    }
    let kind = kind.strip_prefix("std_msgs/")?;
    NUMBERS.into_iter().find_map(|[name, one, several]| match kind.strip_prefix(name)? {
        "" => Some(vec![one]),
        "MultiArray" => Some(vec!["MultiArrayLayout layout", several]),
        _ => None,
    })
}
