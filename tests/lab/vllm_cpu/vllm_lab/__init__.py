"""A plug-in with which vLLM's wheel for CUDA runs on CPUs."""


def platform_class():
    return "vllm_lab.cpu.LabPlatform"
