"""The module _roce under another name. Its own is taken by the role's action, which accepts no request."""

from ansible_collections.meshfleet.compute.plugins.module_utils._host.entry import serve
from ansible_collections.meshfleet.compute.plugins.module_utils._roce import stages

if __name__ == "__main__":
    serve(stages.HANDLERS)
