"""The Franka FR3's geometry and masses, and its forward kinematics in the base frame. SI units."""

import numpy as np

HALF_PI = np.pi / 2
JOINT_ORIGINS = np.array(
    [[0, 0, 0.333], [0, 0, 0], [0, -0.316, 0], [0.0825, 0, 0], [-0.0825, 0.384, 0], [0, 0, 0], [0.088, 0, 0]]
)
JOINT_ROLLS = np.array([0, -HALF_PI, HALF_PI, HALF_PI, -HALF_PI, HALF_PI, HALF_PI])
FLANGE_OFFSET = 0.107
LOWER = np.array([-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159])
UPPER = np.array([2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159])
MAX_TORQUE = np.array([87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0])
LINK_MASSES = np.array([2.927, 2.936, 2.245, 2.616, 2.327, 1.817, 0.627])
LINK_CENTRES = np.array(
    [
        [0, -0.0181, -0.0386],
        [0.0032, -0.0743, 0.0088],
        [0.0407, -0.0048, -0.0290],
        [-0.0459, 0.0630, -0.0085],
        [-0.0016, 0.0293, -0.0973],
        [0.0597, -0.0410, -0.0102],
        [0.0045, 0.0086, -0.0162],
    ]
)
"""Of mass, each in its link's frame."""

_MOUNTS = np.tile(np.eye(4), (7, 1, 1))
_MOUNTS[:, :3, 3] = JOINT_ORIGINS
_MOUNTS[:, 1, 1] = _MOUNTS[:, 2, 2] = np.cos(JOINT_ROLLS)
_MOUNTS[:, 2, 1], _MOUNTS[:, 1, 2] = np.sin(JOINT_ROLLS), -np.sin(JOINT_ROLLS)


def link_poses(joints: np.ndarray) -> np.ndarray:
    """Poses (..., 7, 4, 4) of links 1 to 7 for joint angles (..., 7)."""
    turns = np.zeros((*joints.shape, 4, 4))
    turns[..., 0, 0] = turns[..., 1, 1] = np.cos(joints)
    turns[..., 1, 0], turns[..., 0, 1] = np.sin(joints), -np.sin(joints)
    turns[..., 2, 2] = turns[..., 3, 3] = 1.0
    poses = _MOUNTS @ turns
    for link in range(1, 7):
        poses[..., link, :, :] = poses[..., link - 1, :, :] @ poses[..., link, :, :]
    return poses


def tool_pose(joints: np.ndarray, tool_length: float = 0.0) -> np.ndarray:
    """The pose (..., 4, 4) of a point `tool_length` beyond the flange."""
    pose = link_poses(joints)[..., -1, :, :]
    pose[..., :3, 3] += (FLANGE_OFFSET + tool_length) * pose[..., :3, 2]
    return pose


def tool_jacobian(joints: np.ndarray, tool_length: float = 0.0) -> np.ndarray:
    """The (6, 7) map from joint speeds to the tool's linear, then angular, velocity."""
    poses = link_poses(joints)
    axes, origins = poses[:, :3, 2], poses[:, :3, 3]
    tool = origins[-1] + (FLANGE_OFFSET + tool_length) * axes[-1]
    return np.concatenate([np.cross(axes, tool - origins), axes], axis=1).T


def pose_error(pose: np.ndarray, point: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """The shift, then the small rotation, from `pose` to `point` with the rotation matrix `turned`."""
    return np.append(point - pose[:3, 3], np.cross(pose[:3, :3].T, turned.T).sum(axis=0) / 2)


def reach(joints: np.ndarray, point: np.ndarray, tool_length: float = 0.0) -> np.ndarray | None:
    """Joint angles near `joints` that put the tool at `point`, turned as it is now. None if there are none."""
    turned = tool_pose(joints)[:3, :3]
    for _ in range(300):
        error, jacobian = pose_error(tool_pose(joints, tool_length), point, turned), tool_jacobian(joints, tool_length)
        if np.abs(error).max() < 1e-4:
            return joints
        step = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-3 * np.eye(6), error)
        joints = np.clip(joints + step / max(1.0, 10 * np.abs(step).max()), LOWER, UPPER)
    return None
