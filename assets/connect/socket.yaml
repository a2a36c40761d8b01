# Points are in the mesh's own numbers. After any change, train again.
version: 1
mesh: socket.stl
unit: mm
facing: +z
origin: [0.0, -3.7283936, 0.0]
name: socket
symmetry: 1
keypoints: [[30.0, -30.0, -15.0], [37.5, -37.5, -15.0], [-37.5, -37.5, -15.0], [-30.0, -30.0, -15.0], [-37.5, 37.5, -15.0], [-30.0, 30.0, -15.0], [30.0, 30.0, -15.0], [37.5, 37.5, -15.0]]
roll_deg: 50.0
