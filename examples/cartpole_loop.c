/* Runs the tutorial's controller against a cartpole whose force is 10 ms late and whose sensors are
 * noisy, and times the controller's updates. From the tutorial's folder:
 *
 *     cc -O2 -I swing path/to/cartpole_loop.c swing/controller.c -lm -o loop && ./loop
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "controller.h"

#define PI 3.141592653589793
#define TICK 1e-4
#define LATE_TICKS 100

/* One tick of the cartpole of `cotangent simulate`. The state is x, v, theta, omega. */
static void tick(double *state, double force)
{
    const double sine = 5.0 * sin(state[2]), coupling = 5.0 * cos(state[2]);
    const double push = force + sine * state[3] * state[3], topple = 9.81 * sine;
    const double determinant = 38.5 - coupling * coupling;
    state[1] += TICK * (3.5 * push - coupling * topple) / determinant;
    state[3] += TICK * (11.0 * topple - coupling * push) / determinant;
    state[0] += TICK * state[1];
    state[2] += TICK * state[3];
}

int main(void)
{
    const int ticks = (int)(CONTROLLER_PERIOD / TICK + 0.5), updates = 2 * CONTROLLER_STEPS;
    float memory[CONTROLLER_MEMORY_WIDTH], measured[CONTROLLER_MEASURED_WIDTH], force = 0.0f;
    double state[4] = {0.0, 0.0, PI, 0.0};
    clock_t began;
    int update, i;

    controller_reset(memory);
    for (update = 0; update < updates; update++) {
        const float earlier = force;
        for (i = 0; i < 4; i++) measured[i] = (float)(state[i] + 0.004 * (rand() / (double)RAND_MAX - 0.5));
        controller_update(memory, measured, &force);
        for (i = 0; i < ticks; i++) tick(state, (double)(i < LATE_TICKS ? earlier : force));
    }
    printf("the cart is at %.3f m, and the pole %.3f rad from upright\n", state[0], remainder(state[2], 2 * PI));

    began = clock();
    for (update = 0; update < 100000; update++) controller_update(memory, measured, &force);
    printf("an update takes %.1f us\n", 10.0 * (double)(clock() - began) / CLOCKS_PER_SEC);
    return fabs(state[0]) < 0.1 && fabs(remainder(state[2], 2 * PI)) < 0.02 ? 0 : 1;
}
