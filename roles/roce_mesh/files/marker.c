/*
 * The marker: while it runs, a ConnectX card gives another EtherType to each RDMA packet that leaves from one
 * UDP source port. The neighbour's relay rule matches that EtherType.
 *
 * Link with -libverbs -lmlx5. SPDX-License-Identifier: Apache-2.0
 */
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <infiniband/mlx5dv.h>
#include <infiniband/mlx5_api.h>

enum { MATCH_BYTES = 384, UDP_SOURCE_PORT_AT = 28, MOST_SECONDS = 7200 };

static const char USAGE[] =
    "usage: marker --device DEV --source-port N --replacement-ethertype N\n"
    "              [--attach (--managed | --run-seconds N)]\n"
    "Without --attach, it only tests whether the card could do it.\n";

struct request {
    const char *device;
    long source_port, ethertype, seconds;
    bool attach, managed;
};

struct marker {
    struct ibv_context *context;
    struct mlx5dv_flow_matcher *matcher;
    struct ibv_flow_action *action;
    struct ibv_flow *flow;
};

/* A number from 1 to `most`, or -1. */
static long number(const char *text, long most)
{
    char *end;
    long value = strtol(text, &end, 0);
    return *end == '\0' && value >= 1 && value <= most ? value : -1;
}

static bool parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"device", required_argument, NULL, 'd'},
        {"source-port", required_argument, NULL, 'p'},
        {"replacement-ethertype", required_argument, NULL, 'e'},
        {"run-seconds", required_argument, NULL, 's'},
        {"attach", no_argument, NULL, 'a'},
        {"managed", no_argument, NULL, 'm'},
        {NULL, 0, NULL, 0},
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'd': request->device = optarg; break;
        case 'p': request->source_port = number(optarg, UINT16_MAX); break;
        case 'e': request->ethertype = number(optarg, UINT16_MAX); break;
        case 's': request->seconds = number(optarg, MOST_SECONDS); break;
        case 'a': request->attach = true; break;
        case 'm': request->managed = true; break;
        default: return false;
        }
    }
    int lifetimes = request->managed + (request->seconds > 0);
    return optind == argc && request->device && request->source_port > 0 && request->ethertype > 0 &&
           request->seconds >= 0 && lifetimes == request->attach;
}

static bool fail(const char *doing, int error)
{
    fprintf(stderr, "marker: could not %s: %s\n", doing, strerror(error));
    return false;
}

static bool open_device(const char *name, struct marker *marker)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    if (!devices)
        return fail("list RDMA devices", errno);
    int error = ENODEV;
    for (struct ibv_device **device = devices; *device; device++) {
        if (strcmp(ibv_get_device_name(*device), name) == 0) {
            marker->context = ibv_open_device(*device);
            error = errno;
            break;
        }
    }
    ibv_free_device_list(devices);
    return marker->context || fail("open the device", error);
}

static struct mlx5dv_flow_match_parameters *source_port_bits(long bits)
{
    struct mlx5dv_flow_match_parameters *match = calloc(1, sizeof *match + MATCH_BYTES);
    if (match) {
        uint8_t *bytes = (uint8_t *)match->match_buf;
        match->match_sz = MATCH_BYTES;
        bytes[UDP_SOURCE_PORT_AT] = (uint8_t)(bits >> 8);
        bytes[UDP_SOURCE_PORT_AT + 1] = (uint8_t)bits;
    }
    return match;
}

static bool create_rule(const struct request *request, struct marker *marker,
                        struct mlx5dv_flow_match_parameters *mask, struct mlx5dv_flow_match_parameters *value)
{
    struct mlx5dv_flow_matcher_attr matching = {
        .type = IBV_FLOW_ATTR_NORMAL,
        .priority = 0,
        .match_criteria_enable = 1, /* the outer headers */
        .match_mask = mask,
        .comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
        .ft_type = MLX5DV_FLOW_TABLE_TYPE_RDMA_TX,
    };
    if (!(marker->matcher = mlx5dv_create_flow_matcher(marker->context, &matching)))
        return fail("create the flow matcher", errno);

    /* Set (1) field 3, the EtherType: 16 bits from offset 0. */
    const uint8_t rewrite[8] = {
        0x10, 0x03, 0x00, 0x10, 0x00, 0x00, (uint8_t)(request->ethertype >> 8), (uint8_t)request->ethertype,
    };
    uint64_t command;
    memcpy(&command, rewrite, sizeof command);
    marker->action = mlx5dv_create_flow_action_modify_header(marker->context, sizeof command, &command,
                                                             MLX5DV_FLOW_TABLE_TYPE_RDMA_TX);
    if (!marker->action)
        return fail("create the header rewrite", errno);
    if (!request->attach)
        return true;

    struct mlx5dv_flow_action_attr acting = {.type = MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION, .action = marker->action};
    marker->flow = mlx5dv_create_flow(marker->matcher, value, 1, &acting);
    return marker->flow || fail("attach the flow", errno);
}

/* Goes on after a failure: whatever is left behind can slow the port until its driver is reloaded. */
static bool clean_up(struct marker *marker)
{
    bool clean = true;
    if (marker->flow && ibv_destroy_flow(marker->flow))
        clean = fail("destroy the flow", errno);
    if (marker->action && ibv_destroy_flow_action(marker->action))
        clean = fail("destroy the header rewrite", errno);
    if (marker->matcher && mlx5dv_destroy_flow_matcher(marker->matcher))
        clean = fail("destroy the flow matcher", errno);
    if (marker->context && ibv_close_device(marker->context))
        clean = fail("close the device", errno);
    return clean;
}

int main(int argc, char **argv)
{
    struct request request = {0};
    if (!parse(argc, argv, &request)) {
        fputs(USAGE, stderr);
        return 1;
    }
    /* Blocked from the start, so that no signal can skip the clean-up. */
    sigset_t endings;
    sigemptyset(&endings);
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGALRM};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(&endings, signals[i]);
    sigprocmask(SIG_BLOCK, &endings, NULL);

    struct marker marker = {0};
    struct mlx5dv_flow_match_parameters *mask = source_port_bits(UINT16_MAX);
    struct mlx5dv_flow_match_parameters *value = source_port_bits(request.source_port);
    bool made = ((mask && value) || fail("allocate memory", ENOMEM)) && open_device(request.device, &marker) &&
                create_rule(&request, &marker, mask, value);
    if (made) {
        printf("{\"supported\":true,\"attached\":%s}\n", request.attach ? "true" : "false");
        fflush(stdout);
    }
    if (made && request.attach) {
        int ending;
        alarm((unsigned)request.seconds);
        sigwait(&endings, &ending);
    }
    bool clean = clean_up(&marker);
    free(mask);
    free(value);
    return made && clean ? 0 : 1;
}
