/* Starts at the state of the first row on standard input, and takes a step on doubles with the
 * ports of each row. Prints what driver.c does. */
#include <stdio.h>

#include "model.h"

enum { STATES = MODEL_STATE_WIDTH, PORTS = MODEL_PORT_WIDTH };

int main(void)
{
    double state[STATES], row[STATES + PORTS], jacobian[STATES * (STATES + PORTS)];
    for (int step = 0;; step++) {
        for (int i = 0; i < STATES + PORTS; i++) {
            if (scanf("%lf", row + i) != 1) return 0;
        }
        for (int i = 0; step == 0 && i < STATES; i++) state[i] = row[i];
        model_jacobian_double(state, row + STATES, jacobian, jacobian + STATES * STATES);
        model_step_double(state, row + STATES, state);
        for (int i = 0; i < STATES; i++) printf("%.17g ", state[i]);
        for (int i = 0; i < STATES * (STATES + PORTS); i++) printf("%.9g ", jacobian[i]);
        puts("");
    }
}
