// The operations of a transformer's block, on one thread, for each common type of weights and for
// both generation (one token) and a prompt. Usage: workload ROUNDS [TYPE]
#include "ggml.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ggml-cpu.h"

#ifndef WIDTH
#define WIDTH 512
#endif

enum { width = WIDTH, head_width = 64, prompt_tokens = 16, generated_tokens = 16 };

static float noise(void) {
  static unsigned state = 1;
  state = state * 69069 + 1;
  return (float)(state >> 16) / 32768 - 1;
}

static struct ggml_tensor* random_matrix(struct ggml_context* context, int rows) {
  struct ggml_tensor* matrix = ggml_new_tensor_2d(context, GGML_TYPE_F32, width, rows);
  for (int i = 0; i < width * rows; i++) ggml_get_data_f32(matrix)[i] = noise();
  return matrix;
}

// The sums' order follows the vector width, so the result is compared within a tolerance.
static double relative_error(struct ggml_tensor* product, struct ggml_tensor* weights,
                             struct ggml_tensor* input) {
  double error = 0, norm = 0;
  for (int row = 0; row < width; row++) {
    double exact = 0;
    for (int i = 0; i < width; i++)
      exact += ggml_get_data_f32(weights)[row * width + i] * ggml_get_data_f32(input)[i];
    error += pow(ggml_get_data_f32(product)[row] - exact, 2);
    norm += exact * exact;
  }
  return sqrt(error / norm);
}

static int run_block(struct ggml_context* context, struct ggml_tensor* exact,
                     struct ggml_tensor* weights, int tokens, int runs) {
  struct ggml_tensor* positions = ggml_new_tensor_1d(context, GGML_TYPE_I32, tokens);
  for (int i = 0; i < tokens; i++) ggml_set_i32_1d(positions, i, i);
  struct ggml_tensor* input = ggml_rms_norm(context, random_matrix(context, tokens), 1e-5f);
  struct ggml_tensor* product = ggml_mul_mat(context, weights, input);
  struct ggml_tensor* x = ggml_reshape_3d(context, product, head_width, width / head_width, tokens);
  x = ggml_soft_max(context, ggml_rope(context, x, positions, head_width, 0));
  x = ggml_mul_mat(context, weights, ggml_reshape_2d(context, x, width, tokens));
  x = ggml_add(context, ggml_mul(context, ggml_silu(context, x), product), input);

  struct ggml_cgraph* graph = ggml_new_graph(context);
  ggml_build_forward_expand(graph, x);
  struct ggml_cplan plan = ggml_graph_plan(graph, 1, NULL);
  plan.work_data = ggml_new_buffer(context, plan.work_size);
  for (int run = 0; run < runs; run++) ggml_graph_compute(graph, &plan);
  return relative_error(product, exact, input) < 0.1 && isfinite(ggml_get_f32_1d(x, 0));
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const int rounds = atoi(argv[1]);
  const enum ggml_type types[] = {GGML_TYPE_F32,  GGML_TYPE_F16,  GGML_TYPE_Q8_0,
                                  GGML_TYPE_Q4_0, GGML_TYPE_Q4_K, GGML_TYPE_Q6_K};
  struct ggml_context* context = ggml_init((struct ggml_init_params){.mem_size = 32 << 20});
  struct ggml_tensor* exact = random_matrix(context, width);
  for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
    if (argc > 2 && strcmp(argv[2], ggml_type_name(types[i])) != 0) continue;
    struct ggml_tensor* weights = ggml_new_tensor_2d(context, types[i], width, width);
    ggml_quantize_chunk(types[i], exact->data, weights->data, 0, width, width, NULL);
    if (!run_block(context, exact, weights, 1, rounds * generated_tokens) ||
        !run_block(context, exact, weights, prompt_tokens, rounds)) {
      printf("%s is wrong\n", ggml_type_name(types[i]));
      return 1;
    }
    printf("%s is right\n", ggml_type_name(types[i]));
  }
}
