/* Stands in for a ConnectX card: prints each call with its arguments, and fails the one that $FAIL names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <infiniband/mlx5dv.h>

#define SAY(format, ...) fprintf(stderr, "%s " format "\n", __func__, __VA_ARGS__)
#define FAILS (getenv("FAIL") && strcmp(getenv("FAIL"), __func__) == 0 && (errno = EOPNOTSUPP))

static struct ibv_device other = {.name = "rocep1s0f00"}, wanted = {.name = "rocep1s0f0"};
static struct ibv_device *devices[] = {&other, &wanted, NULL};
static char matcher;
static struct ibv_flow flow;
static struct ibv_flow_action action;

/* The header's inline functions reach these two through the context. */
static int destroy_flow(struct ibv_flow *given) { SAY("%d", given == &flow); return FAILS; }
static int destroy_flow_action(struct ibv_flow_action *given) { SAY("%d", given == &action); return FAILS; }

static struct verbs_context verbs = {
    .sz = sizeof verbs,
    .ibv_destroy_flow = destroy_flow,
    .destroy_flow_action = destroy_flow_action,
    .context.abi_compat = __VERBS_ABI_IS_EXTENDED,
};

static const char *hex(const void *data, size_t size)
{
    static char text[4096];
    for (size_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const unsigned char *)data)[i]);
    return text;
}

struct ibv_device **(ibv_get_device_list)(int *count) { return devices; }
void ibv_free_device_list(struct ibv_device **list) {}
const char *ibv_get_device_name(struct ibv_device *device) { return device->name; }
int ibv_close_device(struct ibv_context *given) { SAY("%d", given == &verbs.context); return FAILS; }
int mlx5dv_destroy_flow_matcher(struct mlx5dv_flow_matcher *given) { SAY("%d", (char *)given == &matcher); return FAILS; }

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    SAY("%s", device->name);
    flow.context = action.context = &verbs.context;
    return FAILS ? NULL : &verbs.context;
}

struct mlx5dv_flow_matcher *mlx5dv_create_flow_matcher(struct ibv_context *given, struct mlx5dv_flow_matcher_attr *attr)
{
    SAY("normal=%d flags=%u priority=%u criteria=%u ft_type=%d rdma_tx=%d mask=%s", attr->type == IBV_FLOW_ATTR_NORMAL,
        attr->flags, attr->priority, attr->match_criteria_enable, attr->comp_mask == MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
        attr->ft_type == MLX5DV_FLOW_TABLE_TYPE_RDMA_TX, hex(attr->match_mask->match_buf, attr->match_mask->match_sz));
    return FAILS ? NULL : (void *)&matcher;
}

struct ibv_flow_action *mlx5dv_create_flow_action_modify_header(struct ibv_context *given, size_t size,
                                                                uint64_t actions[], enum mlx5dv_flow_table_type type)
{
    SAY("rdma_tx=%d actions=%s", type == MLX5DV_FLOW_TABLE_TYPE_RDMA_TX, hex(actions, size));
    return FAILS ? NULL : &action;
}

struct ibv_flow *mlx5dv_create_flow(struct mlx5dv_flow_matcher *given, struct mlx5dv_flow_match_parameters *value,
                                    size_t count, struct mlx5dv_flow_action_attr attr[])
{
    SAY("matcher=%d actions=%zu flow_action=%d action=%d value=%s", (char *)given == &matcher, count,
        attr->type == MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION, attr->action == &action, hex(value->match_buf, value->match_sz));
    return FAILS ? NULL : &flow;
}
