#include "archive/symbols/java_names.h"
