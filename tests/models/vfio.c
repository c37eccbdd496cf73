/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The libc calls through which the EAL reaches VFIO. Every VFIO request is answered here, so a
 * program under the models cannot reach a real device. All other calls go to the kernel.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dma.h"
#include "trap.h"

#define INTERPOSED __attribute__((visibility("default")))
#define REGION_OFFSET(index) ((uint64_t)(index) << 40)

enum {
	MSIX_CAPABILITY = 0x70,
	MSIX_TABLE_BAR = 4, /* which has no size, so that the EAL maps all of BAR 0 */
	EXPRESS_CAPABILITY = 0xa0,
};

/* A device's file is a sparse memfd, so its configuration space needs no pread() of ours. */
static struct device {
	struct nic *nic;
	int file;
	struct stat identity;
} devices[MAX_NICS];

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static struct device *find_device(int file)
{
	struct stat identity;

	if (file < 0 || fstat(file, &identity) < 0)
		return NULL;
	for (struct device *device = devices; device < devices + MAX_NICS && device->nic; device++)
		if (device->identity.st_dev == identity.st_dev &&
		    device->identity.st_ino == identity.st_ino)
			return device;
	return NULL;
}

static void create_device(struct device *device, const char *address)
{
	static const uint8_t config[PCI_CFG_SPACE_EXP_SIZE] = {
		[PCI_STATUS] = PCI_STATUS_CAP_LIST,
		[PCI_CAPABILITY_LIST] = MSIX_CAPABILITY,
		[MSIX_CAPABILITY] = PCI_CAP_ID_MSIX,
		[MSIX_CAPABILITY + PCI_CAP_LIST_NEXT] = EXPRESS_CAPABILITY,
		[MSIX_CAPABILITY + PCI_MSIX_FLAGS] = MAX_VECTORS - 1,
		[MSIX_CAPABILITY + PCI_MSIX_TABLE] = MSIX_TABLE_BAR,
		[EXPRESS_CAPABILITY] = PCI_CAP_ID_EXP,
		[EXPRESS_CAPABILITY + PCI_EXP_LNKSTA] =
			PCI_EXP_LNKSTA_NLW_X8 | PCI_EXP_LNKSTA_CLS_5_0GB,
	};
	const off_t at = REGION_OFFSET(VFIO_PCI_CONFIG_REGION_INDEX);

	device->file = memfd_create(address, MFD_CLOEXEC);
	if (device->file < 0 || pwrite(device->file, config, sizeof(config), at) < 0 ||
	    fstat(device->file, &device->identity) < 0)
		die("%s: cannot make the device's file", address);
	device->nic = nic_create(address);
}

static int open_device(const char *address)
{
	for (struct device *device = devices; device < devices + MAX_NICS; device++) {
		if (!device->nic)
			create_device(device, address);
		if (strcmp(device->nic->address, address) == 0)
			return dup(device->file);
	}
	die("more than %d devices", MAX_NICS);
}

static void describe_region(const struct nic *nic, struct vfio_region_info *region)
{
	region->offset = REGION_OFFSET(region->index);
	region->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	if (region->index == VFIO_PCI_BAR0_REGION_INDEX) {
		region->size = nic->model->bar_size;
		region->flags |= VFIO_REGION_INFO_FLAG_MMAP;
	} else if (region->index == VFIO_PCI_CONFIG_REGION_INDEX) {
		region->size = PCI_CFG_SPACE_EXP_SIZE;
	} else {
		region->size = region->flags = 0;
	}
}

/* Like the kernel, this keeps its own reference to each eventfd. */
static void set_interrupts(struct nic *nic, const struct vfio_irq_set *set)
{
	if (set->index != VFIO_PCI_MSIX_IRQ_INDEX)
		return;
	if (!(set->flags & VFIO_IRQ_SET_ACTION_TRIGGER) || set->start || set->count > MAX_VECTORS)
		die("%s: unknown MSI-X request, flags %#x", nic->address, set->flags);
	for (unsigned vector = 0; vector < MAX_VECTORS; vector++) {
		if (nic->eventfds[vector] >= 0)
			close(nic->eventfds[vector]);
		nic->eventfds[vector] =
			vector < set->count ? dup((int)get_le(set->data + 4 * vector, 4)) : -1;
	}
}

static int device_request(struct nic *nic, unsigned long request, void *argument)
{
	struct vfio_device_info *info = argument;
	struct vfio_irq_info *irq = argument;

	switch (request) {
	case VFIO_DEVICE_GET_INFO:
		info->flags = VFIO_DEVICE_FLAGS_PCI;
		info->num_regions = VFIO_PCI_NUM_REGIONS;
		info->num_irqs = VFIO_PCI_NUM_IRQS;
		return 0;
	case VFIO_DEVICE_GET_REGION_INFO:
		describe_region(nic, argument);
		return 0;
	case VFIO_DEVICE_GET_IRQ_INFO:
		irq->flags = VFIO_IRQ_INFO_EVENTFD;
		irq->count = MAX_VECTORS;
		return 0;
	case VFIO_DEVICE_SET_IRQS:
		set_interrupts(nic, argument);
		return 0;
	case VFIO_DEVICE_RESET:
		return 0;
	default:
		die("%s: unknown VFIO request %#lx", nic->address, request);
	}
}

/* All groups share one container, so the file does not matter. */
static int container_request(unsigned long request, void *argument)
{
	const struct vfio_iommu_type1_dma_map *map = argument;
	const struct vfio_iommu_type1_dma_unmap *unmap = argument;

	switch (request) {
	case VFIO_GET_API_VERSION:
		return VFIO_API_VERSION;
	case VFIO_CHECK_EXTENSION:
		return (uint32_t)(uintptr_t)argument == VFIO_TYPE1_IOMMU;
	case VFIO_GROUP_GET_STATUS:
		((struct vfio_group_status *)argument)->flags = VFIO_GROUP_FLAGS_VIABLE;
		return 0;
	case VFIO_GROUP_GET_DEVICE_FD:
		return open_device(argument);
	case VFIO_IOMMU_MAP_DMA:
		dma_map(map->iova, map->vaddr, map->size);
		return 0;
	case VFIO_IOMMU_UNMAP_DMA:
		dma_unmap(unmap->iova, unmap->size);
		return 0;
	case VFIO_GROUP_SET_CONTAINER:
	case VFIO_GROUP_UNSET_CONTAINER:
	case VFIO_SET_IOMMU:
		return 0;
	default:
		die("unknown VFIO request %#lx", request);
	}
}

INTERPOSED int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);

	if (_IOC_TYPE(request) != VFIO_TYPE)
		return syscall(SYS_ioctl, fd, request, argument);
	models_lock();

	const struct device *device = find_device(fd);
	const int result = device ? device_request(device->nic, request, argument)
				  : container_request(request, argument);

	models_unlock();
	return result;
}

INTERPOSED void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	const struct device *device = find_device(fd);
	void *mapping =
		(void *)syscall(SYS_mmap, addr, len, device ? PROT_NONE : prot, flags, fd, offset);

	if (device && mapping != MAP_FAILED) {
		models_lock();
		trap_watch(device->nic, mapping);
		models_unlock();
	}
	return mapping;
}

INTERPOSED int open(const char *file, int oflag, ...)
{
	va_list arguments;

	va_start(arguments, oflag);
	const mode_t mode = va_arg(arguments, mode_t);
	va_end(arguments);

	if (starts_with(file, "/dev/vfio/"))
		return memfd_create("vfio", MFD_CLOEXEC);
	/* Whatever the machine has, these devices are behind an IOMMU. */
	if (starts_with(file, "/sys/module/vfio/parameters/")) {
		errno = ENOENT;
		return -1;
	}
	return openat(AT_FDCWD, file, oflag, mode);
}

INTERPOSED int stat(const char *file, struct stat *buf)
{
	return fstatat(AT_FDCWD, starts_with(file, "/sys/module/vfio") ? "/" : file, buf, 0);
}

INTERPOSED int stat64(const char *file, struct stat64 *buf)
{
	return stat(file, (struct stat *)buf);
}

INTERPOSED __typeof__(mmap) mmap64 __attribute__((alias("mmap")));
INTERPOSED __typeof__(open) open64 __attribute__((alias("open")));
