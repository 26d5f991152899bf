// SPDX-License-Identifier: GPL-3.0-or-later
// Stands in for NVIDIA's two libraries. CUDA's GPU 0 is a whole one with 5 GB free, and 1 is a MIG slice with 2 GB.
#include <string.h>

int cuInit(unsigned flags)
{
    return (int)flags;
}

int cuDeviceGet(int* device, int number)
{
    *device = number;
    return number > 1;
}

int cuDeviceGetUuid_v2(unsigned char* uuid, int device)
{
    for (int i = 0; i < 16; ++i)
        uuid[i] = (unsigned char)(16 * device + i);
    return 0;
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char* uuid, void** device)
{
    static unsigned long long memories[2] = {5000000000, 2000000000};
    const int isSlice = strcmp(uuid, "MIG-10111213-1415-1617-1819-1a1b1c1d1e1f") == 0;
    *device = &memories[isSlice];
    return !isSlice && strcmp(uuid, "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f") != 0;
}

int nvmlDeviceGetMemoryInfo(const unsigned long long* device, unsigned long long* totalFreeAndUsed)
{
    totalFreeAndUsed[1] = *device;
    return 0;
}

// torch::cuda::device_count()
unsigned long _ZN5torch4cuda12device_countEv(void)
{
    return 3;
}
