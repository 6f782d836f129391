
#define $NAME_ACCELERATION_WIDTH $rates
#define $NAME_ACTUATION_WIDTH $motors

/* The time from sending a command to the middle of its action, in s. */
#define $NAME_INVERSE_LEAD $inverse_lead

/* Writes the actuation under which each of the state's velocities changes at its rate in
 * acceleration. For feed-forward, give the motion that is wanted INVERSE_LEAD from now. With no
 * velocity and no acceleration, the result compensates gravity. Of ports, only contact forces and
 * conditions are read, and it may be NULL for zeros.
 * Keeps $inverse_slots floats on the stack. */
void $name_inverse(const float *state, const float *acceleration, const float *ports,
                   float *actuation);
