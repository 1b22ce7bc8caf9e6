/* oneDNN's primitives as jobs that read and write NCHW float32. Weights are prepared once. */
#include <dnnl.h>
#include <stdlib.h>

enum { max_steps = 3, max_arguments = 3 };

struct step {
  dnnl_primitive_t primitive;
  int count;
  dnnl_exec_arg_t arguments[max_arguments];
};

struct job {
  dnnl_engine_t engine;
  dnnl_stream_t stream;
  int count;
  struct step steps[max_steps];
  int main_step;
  int owned;
  dnnl_memory_t memories[2 * max_arguments];
};

static struct job* new_job(void) {
  struct job* job = calloc(1, sizeof *job);
  dnnl_engine_create(&job->engine, dnnl_cpu, 0);
  dnnl_stream_create(&job->stream, job->engine, dnnl_stream_default_flags);
  return job;
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dim_t* shape, int any_layout) {
  dnnl_memory_desc_t description;
  const dnnl_format_tag_t plain = rank == 3 ? dnnl_abc : rank == 4 ? dnnl_abcd : dnnl_abcde;
  dnnl_memory_desc_create_with_tag(&description, rank, shape, dnnl_f32,
                                   any_layout ? dnnl_format_tag_any : plain);
  return description;
}

static dnnl_memory_t wrap(struct job* job, const_dnnl_memory_desc_t description, void* data) {
  dnnl_memory_t memory;
  dnnl_memory_create(&memory, description, job->engine, data);
  return job->memories[job->owned++] = memory;
}

static const_dnnl_memory_desc_t layout_of(dnnl_memory_t memory) {
  const_dnnl_memory_desc_t description;
  dnnl_memory_get_memory_desc(memory, &description);
  return description;
}

/* `plain` if the primitive takes that layout, or else new memory in the one that it wants. */
static dnnl_memory_t as_wanted(struct job* job, dnnl_primitive_desc_t plan, dnnl_query_t which,
                               dnnl_memory_t plain) {
  const_dnnl_memory_desc_t wanted = dnnl_primitive_desc_query_md(plan, which, 0);
  if (dnnl_memory_desc_equal(wanted, layout_of(plain))) return plain;
  return wrap(job, wanted, DNNL_MEMORY_ALLOCATE);
}

static void add_step(struct job* job, dnnl_primitive_desc_t plan, struct step step) {
  dnnl_primitive_create(&step.primitive, plan);
  job->steps[job->count++] = step;
}

static void add_reorder(struct job* job, dnnl_memory_t from, dnnl_memory_t to) {
  dnnl_primitive_desc_t plan;
  if (from == to) return;
  dnnl_reorder_primitive_desc_create(&plan, layout_of(from), job->engine, layout_of(to),
                                     job->engine, NULL);
  add_step(job, plan, (struct step){NULL, 2, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
}

void onednn_run(struct job* job) {
  for (const struct step* step = job->steps; step != job->steps + job->count; ++step) {
    dnnl_primitive_execute(step->primitive, job->stream, step->count, step->arguments);
  }
  dnnl_stream_wait(job->stream);
}

/* As in the middle of a network that keeps oneDNN's layout from one layer to the next. */
void onednn_run_unconverted(struct job* job) {
  const struct step* step = job->steps + job->main_step;
  dnnl_primitive_execute(step->primitive, job->stream, step->count, step->arguments);
  dnnl_stream_wait(job->stream);
}

static struct job* finish(struct job* job, dnnl_primitive_desc_t plan, dnnl_memory_t x,
                          dnnl_memory_t w, dnnl_memory_t out) {
  dnnl_memory_t source = as_wanted(job, plan, dnnl_query_src_md, x);
  dnnl_memory_t weights = as_wanted(job, plan, dnnl_query_weights_md, w);
  dnnl_memory_t result = as_wanted(job, plan, dnnl_query_dst_md, out);
  add_reorder(job, w, weights);
  onednn_run(job);
  job->count = 0;
  add_reorder(job, x, source);
  job->main_step = job->count;
  add_step(
      job, plan,
      (struct step){
          NULL, 3, {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, result}}});
  add_reorder(job, result, out);
  return job;
}

/* w_shape starts with the groups. Null if oneDNN has no implementation. */
struct job* onednn_conv2d(float* x, const dnnl_dim_t* x_shape, float* w, const dnnl_dim_t* w_shape,
                          float* out, const dnnl_dim_t* out_shape, int padding, int stride,
                          int dilation, int any_layout) {
  struct job* job = new_job();
  const int grouped = w_shape[0] > 1;
  const dnnl_dims_t strides = {stride, stride}, dilations = {dilation - 1, dilation - 1},
                    paddings = {padding, padding};
  dnnl_primitive_desc_t plan;
  if (dnnl_convolution_forward_primitive_desc_create(
          &plan, job->engine, dnnl_forward_inference, dnnl_convolution_auto,
          describe(4, x_shape, any_layout), describe(4 + grouped, w_shape + !grouped, 1), NULL,
          describe(4, out_shape, any_layout), strides, dilations, paddings, paddings,
          NULL) != dnnl_success) {
    return NULL;
  }
  return finish(job, plan, wrap(job, describe(4, x_shape, 0), x),
                wrap(job, describe(4 + grouped, w_shape + !grouped, 0), w),
                wrap(job, describe(4, out_shape, 0), out));
}

/* One slope for each channel. */
struct job* onednn_prelu(float* x, const dnnl_dim_t* shape, float* slope, float* out) {
  struct job* job = new_job();
  const dnnl_dims_t slope_shape = {1, shape[1], 1, 1};
  dnnl_memory_desc_t image = describe(4, shape, 0), slopes = describe(4, slope_shape, 0);
  dnnl_primitive_desc_t plan;
  if (dnnl_prelu_forward_primitive_desc_create(&plan, job->engine, dnnl_forward_inference, image,
                                               slopes, image, NULL) != dnnl_success) {
    return NULL;
  }
  return finish(job, plan, wrap(job, image, x), wrap(job, slopes, slope), wrap(job, image, out));
}

/* `sizes` are the batch, m, k and n. The b of a single product is prepared. */
struct job* onednn_batch(float* a, float* b, float* c, const dnnl_dim_t* sizes) {
  struct job* job = new_job();
  const dnnl_dims_t a_shape = {sizes[0], sizes[1], sizes[2]},
                    b_shape = {sizes[0], sizes[2], sizes[3]},
                    c_shape = {sizes[0], sizes[1], sizes[3]};
  dnnl_primitive_desc_t plan;
  if (dnnl_matmul_primitive_desc_create(&plan, job->engine, describe(3, a_shape, 0),
                                        describe(3, b_shape, sizes[0] == 1), NULL,
                                        describe(3, c_shape, 0), NULL) != dnnl_success) {
    return NULL;
  }
  return finish(job, plan, wrap(job, describe(3, a_shape, 0), a),
                wrap(job, describe(3, b_shape, 0), b), wrap(job, describe(3, c_shape, 0), c));
}

void onednn_free(struct job* job) {
  for (int at = 0; at < job->count; ++at) dnnl_primitive_destroy(job->steps[at].primitive);
  for (int at = 0; at < job->owned; ++at) dnnl_memory_destroy(job->memories[at]);
  dnnl_stream_destroy(job->stream);
  dnnl_engine_destroy(job->engine);
  free(job);
}

void onednn_matmul(const float* a, const float* b, float* c, const dnnl_dim_t* sizes) {
  const dnnl_dim_t m = sizes[0], k = sizes[1], n = sizes[2];
  dnnl_sgemm('N', 'N', m, n, k, 1, a, k, b, n, 0, c, n);
}
