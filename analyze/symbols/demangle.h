#include "archive/symbols/demangle.h"
