# As nominal, but a door on the shortest route has been shut since teaching.
version: 1
extends: homing/nominal

world:
  generator: {loops: 2}
  shut_on_route: 1
