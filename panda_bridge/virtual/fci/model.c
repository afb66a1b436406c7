/* The 30 functions that libfranka 0.9 loads from a Panda. Matrices are stored column by column.
 *
 * The compiler is given LINKS, the numbers of seven Link, and FLANGE, its offset along link 7's z.
 * Frames 1 to 7 are the joints', 8 is the flange, and 9 the end effector.
 */
#include <math.h>
#include <string.h>

typedef struct { double x, y, z; } Vector;
typedef struct { double origin[16], mass; Vector center; double inertia[9]; } Link;

static const Link links[7] = {LINKS};
static const double identity[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
static const double flange[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, FLANGE, 1};
static const double zeros[9];
static const Vector nothing;

static Vector at(const double *v) { return (Vector){v[0], v[1], v[2]}; }
static void put(double *to, Vector v) { to[0] = v.x, to[1] = v.y, to[2] = v.z; }
static double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static Vector plus(Vector a, double factor, Vector b) {
  return (Vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static Vector cross(Vector a, Vector b) {
  return (Vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* The first three columns of a matrix that has `rows` rows, times v. */
static Vector times(const double *m, int rows, Vector v) {
  return plus(plus(plus(nothing, v.x, at(m)), v.y, at(m + rows)), v.z, at(m + 2 * rows));
}

/* A direction in the axes of a pose. */
static Vector into(const double *pose, Vector v) {
  return (Vector){dot(at(pose), v), dot(at(pose + 4), v), dot(at(pose + 8), v)};
}

static void compose(const double *a, const double *b, double *product) {
  for (int i = 0; i < 16; i += 4) {
    put(product + i, plus(times(a, 4, at(b + i)), i == 12, at(a + 12)));
    product[i + 3] = i == 12;
  }
}

static void place(const double *q, const double *tool, double poses[10][16]) {
  memcpy(poses[0], identity, sizeof identity);
  for (int i = 0; i < 7; i++) {
    double c = cos(q[i]), s = sin(q[i]), unturned[16];
    double turn[16] = {c, s, 0, 0, -s, c, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    compose(poses[i], links[i].origin, unturned);
    compose(unturned, turn, poses[i + 1]);
  }
  compose(poses[7], flange, poses[8]);
  compose(poses[8], tool, poses[9]);
}

static void pose(int frame, const double *q, const double *tool, double *result) {
  double poses[10][16];
  place(q, tool, poses);
  memcpy(result, poses[frame], sizeof identity);
}

static void jacobian(int frame, int in_own_axes, const double *q, const double *tool, double *to) {
  double poses[10][16];
  place(q, tool, poses);
  const double *axes = in_own_axes ? poses[frame] : identity;
  for (int joint = 1; joint <= 7; joint++, to += 6) {
    Vector axis = joint <= frame ? at(poses[joint] + 8) : nothing;
    put(to, into(axes, cross(axis, plus(at(poses[frame] + 12), -1, at(poses[joint] + 12)))));
    put(to + 3, into(axes, axis));
  }
}

/* Newton-Euler in the base's axes. The load is an eighth link, which has no joint. */
static void torques(const double *q, const double *dq, const double *ddq, Vector gravity,
                    Link load, double *result) {
  double poses[10][16];
  Vector spin = nothing, turning = nothing, acceleration = plus(nothing, -1, gravity);
  place(q, identity, poses);
  memset(result, 0, 7 * sizeof *result);
  for (int i = 0; i < 8; i++) {
    const double *own = poses[i + 1];
    const Link *link = i < 7 ? &links[i] : &load;
    Vector way = plus(at(own + 12), -1, at(poses[i] + 12));
    acceleration = plus(plus(acceleration, 1, cross(turning, way)), 1, cross(spin, cross(spin, way)));
    if (i < 7) {
      turning = plus(plus(turning, ddq[i], at(own + 8)), dq[i], cross(spin, at(own + 8)));
      spin = plus(spin, dq[i], at(own + 8));
    }
    way = times(own, 4, link->center);
    Vector pull = plus(plus(acceleration, 1, cross(turning, way)), 1, cross(spin, cross(spin, way)));
    Vector momentum = times(own, 4, times(link->inertia, 3, into(own, spin)));
    Vector moment = times(own, 4, times(link->inertia, 3, into(own, turning)));
    moment = plus(moment, 1, cross(spin, momentum));
    for (int joint = 0; joint <= i && joint < 7; joint++) {
      Vector lever = plus(plus(at(own + 12), 1, way), -1, at(poses[joint + 1] + 12));
      result[joint] += dot(at(poses[joint + 1] + 8), plus(moment, link->mass, cross(lever, pull)));
    }
  }
}

static Link lump(const double *inertia, double mass, const double *center) {
  Link load = {.mass = mass, .center = at(center)};
  memcpy(load.inertia, inertia, sizeof load.inertia);
  return load;
}

void M_NE(const double *q, const double *inertia, double mass, const double *center, double *to) {
  for (int joint = 0; joint < 7; joint++) {
    double ddq[7] = {0};
    ddq[joint] = 1;
    torques(q, zeros, ddq, nothing, lump(inertia, mass, center), to + 7 * joint);
  }
}

void c_NE(const double *q, const double *dq, const double *inertia, double mass,
          const double *center, double *to) {
  torques(q, dq, zeros, nothing, lump(inertia, mass, center), to);
}

void g_NE(const double *q, const double *gravity, double mass, const double *center, double *to) {
  torques(q, zeros, zeros, at(gravity), lump(zeros, mass, center), to);
}

#define FRAME(n)                                                                 \
  void O_T_J##n(const double *q, double *to) { pose(n, q, identity, to); }       \
  void O_J_J##n(const double *q, double *to) { jacobian(n, 0, q, identity, to); } \
  void Ji_J_J##n(const double *q, double *to) { jacobian(n, 1, q, identity, to); }
FRAME(2) FRAME(3) FRAME(4) FRAME(5) FRAME(6) FRAME(7) FRAME(8)

void O_T_J1(const double *q, double *to) { pose(1, q, identity, to); }
void O_J_J1(double *to) { jacobian(1, 0, zeros, identity, to); }
void Ji_J_J1(double *to) { jacobian(1, 1, zeros, identity, to); }
void O_T_J9(const double *q, const double *tool, double *to) { pose(9, q, tool, to); }
void O_J_J9(const double *q, const double *tool, double *to) { jacobian(9, 0, q, tool, to); }
void Ji_J_J9(const double *q, const double *tool, double *to) { jacobian(9, 1, q, tool, to); }
