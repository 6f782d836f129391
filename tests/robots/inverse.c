/* For each row of a state and its accelerations on standard input, prints the actuation. */
#include <stdio.h>

#include "model.h"

enum { OWN = MODEL_STATE_WIDTH - MODEL_HIDDEN_WIDTH };

int main(void)
{
    float state[MODEL_STATE_WIDTH] = {0}, rates[MODEL_ACCELERATION_WIDTH], actuation[MODEL_ACTUATION_WIDTH];
    for (;;) {
        for (int i = 0; i < OWN + MODEL_ACCELERATION_WIDTH; i++) {
            if (scanf("%f", i < OWN ? state + i : rates + i - OWN) != 1) return 0;
        }
        model_inverse(state, rates, NULL, actuation);
        for (int i = 0; i < MODEL_ACTUATION_WIDTH; i++) printf("%.9g ", actuation[i]);
    }
}
